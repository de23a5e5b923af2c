#include "io/store/schema.hpp"

#include <fmt/core.h>

#include <chrono>

#include "base/util/text.hpp"

namespace tazuna {
namespace {

Stored<std::size_t> version_of(Database& database, Migrations steps) {
  auto version = database.driver().schema_version();
  if (!version || *version <= steps.size()) return version;
  return std::unexpected(
      fmt::format("a newer Tazuna wrote it, with schema {} where this one knows {}; upgrade",
                  *version, steps.size()));
}

Stored<> run_missing_steps(Database& database, Migrations steps) {
  const auto version = version_of(database, steps);  // Another process may have come first.
  if (!version) return std::unexpected(version.error());
  for (std::size_t done = *version; done < steps.size(); ++done) {
    if (auto ran = database.driver().migrate(steps[done], done + 1); !ran) return ran;
  }
  return {};
}

Stored<> migrate(Database& database, const std::string& place, Migrations steps) {
  const auto version = version_of(database, steps);
  if (!version) return std::unexpected(version.error());
  if (*version == steps.size()) return {};
  if (*version > 0 && !is_shared_store(place)) {
    const std::string backup = fmt::format(
        "{}.schema-{}.{}", place, *version,
        std::chrono::system_clock::now().time_since_epoch() / std::chrono::nanoseconds(1));
    if (const auto done = database.driver().back_up(backup); !done) {
      return std::unexpected(
          fmt::format("it must be upgraded, and the backup {} failed: {}", backup, done.error()));
    }
  }
  return database.transaction([&] { return run_missing_steps(database, steps); });
}

}  // namespace

Stored<Database> open_store(const std::string& place, Migrations steps) {
  auto database = Database::open(place);
  if (!database) return database;
  Stored<> ready = migrate(*database, place, steps);
  if (ready) ready = database->driver().settle_in();
  if (!ready) return std::unexpected(ready.error());
  return database;
}

}  // namespace tazuna
