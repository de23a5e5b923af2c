#include "io/store/lease_table.hpp"

#include <algorithm>
#include <iterator>

#include "io/telemetry/log.hpp"

namespace tazuna {
namespace {

Stored<std::vector<Lease>> living_leases(Database& database, Heartbeats& heartbeats, Duration now) {
  const auto rows = database.query("SELECT * FROM leases");
  if (!rows) return std::unexpected(rows.error());
  std::vector<Lease> leases;
  for (const Database::Row& row : *rows) {
    const auto count = [&](std::size_t column) { return static_cast<int>(number_in(row[column])); };
    leases.push_back({row[0],
                      row[1],
                      number_in(row[2]),
                      count(3),
                      count(4),
                      {{count(5), count(6), count(7)}},
                      row[8]});
  }
  for (const std::string& gateway : heartbeats.watch(leases, now)) {
    if (const auto done = end_leases(database, gateway); !done) {
      return std::unexpected(done.error());
    }
    std::erase_if(leases, [&](const Lease& it) { return it.gateway == gateway; });
    LogLine("another gateway's leases ran out").with("gateway", gateway).warn();
  }
  return leases;
}

}  // namespace

Stored<std::vector<int>> renew_leases(Database& database, std::string_view gateway,
                                      const std::vector<Lease>& own, Heartbeats& heartbeats,
                                      Duration now) {
  std::vector<int> slots;
  const auto renew = [&]() -> Stored<> {
    if (auto done = end_leases(database, gateway); !done) return done;
    const auto all = living_leases(database, heartbeats, now);
    if (!all) return std::unexpected(all.error());
    for (const Lease& it : own) {
      std::vector<Lease> others;
      std::ranges::copy_if(*all, std::back_inserter(others),
                           [&](const Lease& other) { return other.engine == it.engine; });
      slots.push_back(slots_for(it, others));
      Stored<> done = database.change(
          "INSERT INTO leases VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
          {it.engine, gateway, it.beat, std::max(it.held, slots.back()), it.capacity,
           it.wanted[Priority::interactive], it.wanted[Priority::normal],
           it.wanted[Priority::batch], it.oldest_turn});
      if (!done) return done;
    }
    return {};
  };
  const Stored<> done = database.transaction(renew, Database::Transaction::durable);
  if (!done) return std::unexpected(done.error());
  return slots;
}

Stored<> end_leases(Database& database, std::string_view gateway) {
  return database.change("DELETE FROM leases WHERE gateway = ?", {gateway});
}

}  // namespace tazuna
