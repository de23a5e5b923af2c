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

Stored<std::vector<RenewedLease>> renew_leases(Database& database, std::string_view gateway,
                                               const std::vector<Lease>& own,
                                               Heartbeats& heartbeats, Duration now) {
  std::vector<RenewedLease> renewed;
  const auto renew = [&]() -> Stored<> {
    if (auto done = end_leases(database, gateway); !done) return done;
    const auto all = living_leases(database, heartbeats, now);
    if (!all) return std::unexpected(all.error());
    for (const Lease& it : own) {
      std::vector<Lease> others;
      std::ranges::copy_if(*all, std::back_inserter(others),
                           [&](const Lease& other) { return other.engine == it.engine; });
      renewed.push_back({slots_for(it, others)});
      for (const Lease& other : others) renewed.back().held_by_others += other.held;
      Stored<> done = database.change(
          "INSERT INTO leases VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
          {it.engine, gateway, it.beat, std::max(it.held, renewed.back().slots), it.capacity,
           it.wanted[Priority::interactive], it.wanted[Priority::normal],
           it.wanted[Priority::batch], it.oldest_turn});
      if (!done) return done;
    }
    return {};
  };
  const Stored<> done = database.transaction(renew, Database::Transaction::durable);
  if (!done) return std::unexpected(done.error());
  return renewed;
}

Stored<> end_leases(Database& database, std::string_view gateway) {
  return database.change("DELETE FROM leases WHERE gateway = ?", {gateway});
}

Stored<std::set<std::string>> share_drains(Database& database, const ByName<bool>& changes) {
  for (const auto& [engine, is_drained] : changes) {
    const Stored<> done =
        database.change(is_drained ? "INSERT INTO drains VALUES (?) ON CONFLICT DO NOTHING"
                                   : "DELETE FROM drains WHERE engine = ?",
                        {engine});
    if (!done) return std::unexpected(done.error());
  }
  const auto rows = database.query("SELECT engine FROM drains");
  if (!rows) return std::unexpected(rows.error());
  std::set<std::string> drained;
  for (const Database::Row& row : *rows) drained.insert(row[0]);
  return drained;
}

}  // namespace tazuna
