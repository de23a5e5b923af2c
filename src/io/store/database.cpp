#include "io/store/database.hpp"

#include <chrono>

#include "io/store/postgres.hpp"
#include "io/store/sqlite.hpp"

namespace tazuna {

Stored<Database> Database::open(const std::string& place) {
  auto driver = is_shared_store(place) ? connect_to_postgres(place) : open_sqlite(place);
  if (!driver) return std::unexpected(driver.error());
  return Database(*std::move(driver));
}

Stored<std::vector<Database::Row>> Database::query(std::string_view sql,
                                                   std::initializer_list<Value> parameters) {
  std::vector<Row> rows;
  const Stored<> done =
      driver_->scan(sql, parameters, [&](Row row) { rows.push_back(std::move(row)); });
  if (!done) return std::unexpected(done.error());
  return rows;
}

Stored<> Database::change(std::string_view sql, std::initializer_list<Value> parameters) {
  return driver_->scan(sql, parameters, [](const Row&) {});
}

// It keeps up with the clock, so that a database that lost its last commits repeats no number.
Stored<std::int64_t> Database::next_revision(std::string_view counter) {
  const std::int64_t now =
      std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds(1);
  const auto rows =
      query(R"sql(INSERT INTO counters (name, value) VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE
            SET value = CASE WHEN counters.value < ?2 THEN ?2 ELSE counters.value + 1 END
            RETURNING value)sql",
            {counter, now});
  if (!rows) return std::unexpected(rows.error());
  return number_in(rows->front().front());
}

}  // namespace tazuna
