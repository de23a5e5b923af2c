#include "io/store/copy.hpp"

#include <fmt/core.h>

namespace tazuna {
namespace {

Stored<> copy_table(Database& from, Database& to, const std::string& table, std::int64_t& count) {
  const auto held = to.query("SELECT 1 FROM " + table + " LIMIT 1");
  if (!held) return std::unexpected(held.error());
  if (!held->empty()) return std::unexpected("the target has been used, and must be empty");
  const auto types = from.query("SELECT type FROM pragma_table_info(?)", {table});
  if (!types) return std::unexpected(types.error());
  std::string insert = fmt::format("INSERT INTO {} VALUES (?", table);
  for (std::size_t i = 1; i < types->size(); ++i) insert += ", ?";
  insert += ')';

  Stored<> written;
  const Stored<> read =
      from.driver().scan("SELECT * FROM " + table, {}, [&](const Database::Row& row) {
        std::vector<Database::Value> values(row.begin(), row.end());
        for (std::size_t i = 0; i < row.size(); ++i) {
          if ((*types)[i][0] == "INTEGER") values[i] = parse_integer(row[i]);
        }
        if (written) written = to.driver().scan(insert, values, {});
        ++count;
      });
  return read ? written : read;
}

}  // namespace

Stored<std::int64_t> copy_store(Database& from, Database& to) {
  std::int64_t count = 0;
  const auto copy_tables = [&]() -> Stored<> {
    const auto tables = from.query(
        "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'");
    if (!tables) return std::unexpected(tables.error());
    for (const Database::Row& table : *tables) {
      if (auto done = copy_table(from, to, table[0], count); !done) return done;
    }
    return {};
  };
  const Stored<> done =
      to.transaction([&] { return from.transaction(copy_tables, Database::Transaction::snapshot); },
                     Database::Transaction::durable);
  if (!done) return std::unexpected(done.error());
  return count;
}

}  // namespace tazuna
