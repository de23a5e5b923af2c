#pragma once

#include <type_traits>
#include <utility>
#include <vector>

#include "base/chat/error.hpp"
#include "io/store/database.hpp"

namespace tazuna {

// The statements of one transaction. After one has failed, the rest do nothing and give no rows, so
// that the failure is checked once, at the end.
class Statements {
 public:
  explicit Statements(Database& database) : database_(database) {}

  std::vector<Database::Row> run(std::string_view sql,
                                 std::initializer_list<Database::Value> parameters = {}) {
    return run_with(sql, parameters);
  }
  std::vector<Database::Row> run_with(std::string_view sql,
                                      std::span<const Database::Value> parameters) {
    std::vector<Database::Row> rows;
    const auto keep = [&](Database::Row row) { rows.push_back(std::move(row)); };
    if (outcome_) outcome_ = database_.driver().scan(sql, parameters, keep);
    if (!outcome_) rows.clear();
    return rows;
  }
  // The first cell, or 0.
  std::int64_t number(std::string_view sql,
                      std::initializer_list<Database::Value> parameters = {}) {
    const auto rows = run(sql, parameters);
    return rows.empty() ? 0 : number_in(rows[0][0]);
  }
  const Stored<>& outcome() const { return outcome_; }

 private:
  Database& database_;
  Stored<> outcome_;
};

// `work` takes Statements and returns a Result. An error of its own undoes the transaction too.
template <typename Work>
std::invoke_result_t<Work&, Statements&> transact(Database& database, Database::Transaction kind,
                                                  Work work) {
  std::optional<std::invoke_result_t<Work&, Statements&>> result;
  Statements statements(database);
  const Stored<> done = database.transaction(
      [&]() -> Stored<> {
        result.emplace(work(statements));
        return *result || !statements.outcome() ? statements.outcome() : std::unexpected("refused");
      },
      kind);
  if (done || (result && !*result && statements.outcome())) return *std::move(result);
  return std::unexpected(Error{ErrorCode::store_unavailable,
                               "The gateway cannot use its store (" + done.error() +
                                   "). Try again shortly; the operator must check the store."});
}

}  // namespace tazuna
