#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/util/by_name.hpp"
#include "gateway/api/http.hpp"

// A table of methods and paths, as the client API and the admin API each have.

namespace tazuna {

template <typename Run>
struct Operation {
  std::string_view method;
  std::string_view path;  // with at most one *, which stands for a name or an id
  Run* run;
  std::vector<std::string> parameters = {};
};

// What stands for the *, if the path fits.
std::optional<std::string> match_path(std::string_view route, std::string_view path);
// A misspelt filter would quietly give more than was asked for, so one that is not `known` is
// refused.
Result<ByName<std::string>> read_query(std::string query, const std::vector<std::string>& known);

template <typename Run>
bool has_path(const std::vector<Operation<Run>>& operations, std::string_view path) {
  return std::ranges::any_of(operations,
                             [&](const auto& it) { return match_path(it.path, path).has_value(); });
}

// For a path that the table has. It fills in `subject` and `query`.
template <typename Run>
Result<const Operation<Run>*> find_operation(const std::vector<Operation<Run>>& operations,
                                             net::Exchange& exchange, std::string& subject,
                                             ByName<std::string>& query) {
  const std::string_view method = exchange.method() == "HEAD" ? "GET" : exchange.method();
  std::string allowed;
  for (const Operation<Run>& operation : operations) {
    std::optional<std::string> matched = match_path(operation.path, exchange.path());
    if (!matched) continue;
    allowed.append(allowed.empty() ? "" : ", ").append(operation.method);
    if (operation.method != method) continue;
    auto values = read_query(std::string(exchange.query()), operation.parameters);
    if (!values) return std::unexpected(values.error());
    subject = *std::move(matched);
    query = *std::move(values);
    return &operation;
  }
  return std::unexpected(check_method(exchange, allowed).value());
}

}  // namespace tazuna
