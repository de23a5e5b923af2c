#include "app/cli/operate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "base/util/random.hpp"
#include "base/util/text.hpp"
#include "base/wire/json.hpp"
#include "formats/config/quantity.hpp"
#include "io/net/clock.hpp"
#include "io/store/copy.hpp"
#include "io/store/files.hpp"
#include "io/store/keys.hpp"
#include "io/store/memories.hpp"
#include "io/store/notices.hpp"
#include "io/store/schema.hpp"
#include "io/store/search.hpp"
#include "io/store/statistics.hpp"

namespace tazuna {
namespace {

constexpr const char* command_line = "command line";

std::unexpected<Complaint> store_trouble(const Settings& settings, std::string_view cause) {
  return std::unexpected(Complaint{
      fmt::format("cannot use the store {} ({}); name the gateway's own with --config or --store, "
                  "and run as its user",
                  store_name(settings.store), cause),
      false});
}

std::unexpected<Complaint> bad_option(const Error& error) {
  std::string option = error.field;
  std::ranges::replace(option, '_', '-');
  return std::unexpected(
      Complaint{(option == "user" ? "" : "--") + option + error.message.substr(option.size())});
}

// A slip in the path must not look like an empty store.
template <typename Work>
Printed with_store(const Settings& settings, Work work) {
  std::error_code error;
  const auto bytes = std::filesystem::file_size(settings.store, error);
  if (!is_shared_store(settings.store) && (error || bytes == 0)) {
    return store_trouble(settings, error ? error.message() : "it is empty");
  }
  auto database = open_store(settings.store);
  if (!database) return store_trouble(settings, database.error());
  return work(*database);
}

Printed spell(const Settings& settings, const Stored<Report>& report, Format format,
              const std::vector<std::string_view>& columns) {
  if (!report) return store_trouble(settings, report.error());
  if (format.csv) return report->csv();
  return format.json ? report->json() + '\n' : report->table(columns);
}

// Of a JSON array of objects.
std::string table_of(std::string array, const std::vector<std::string_view>& names) {
  Report report;
  const Json objects = Json::parse_or_absent(std::move(array));
  for (const std::string_view name : names) {
    report.columns.push_back(
        {name, objects.first()[name].integer() ? Report::Kind::number : Report::Kind::text});
  }
  for (const Json& object : objects.children()) {
    Report::Row& row = report.rows.emplace_back();
    for (const std::string_view name : names) {
      row.emplace_back(object[name].is(Json::Kind::string) || !object[name].given()
                           ? object[name].text()
                           : object[name].raw());
    }
  }
  return report.rows.empty() ? "" : '\n' + report.table(names);
}

void warn_of_other_profiles(Database& database, const Settings& settings, const Key& key) {
  const auto others = other_profiles(settings, list_keys(database).value_or(std::vector<Key>()),
                                     key.user, unix_ms_now());
  if (others.empty()) return;
  fmt::print(
      stderr,
      "Warning: {} also has the profile {}. The keys of one name share their usage, sessions and "
      "learning. To keep them apart, use another name.\n",
      key.user.name, fmt::join(others, ", "));
}

}  // namespace

Printed create_key_command(const Settings& settings, const KeyOrder& order) {
  const std::string secret = new_secret();
  const auto key = make_key(settings, order, secret, unix_ms_now());
  if (!key && key.error().field == "profile" && settings.engines.empty()) {
    return std::unexpected(
        Complaint{"with no configuration the only profile is editor; add --config FILE"});
  }
  if (!key) return bad_option(key.error());
  const bool is_new = !is_shared_store(settings.store) && !std::filesystem::exists(settings.store);
  auto database = open_store(settings.store);
  if (!database) return store_trouble(settings, database.error());
  if (const auto kept = insert_key(*database, *key, command_line); !kept) {
    return store_trouble(settings, kept.error());
  }
  fmt::print(stderr, "Key {} is in {}{}. It is shown only this once.\n", key->id(),
             is_new ? "a new store, " : "", store_name(settings.store));
  warn_of_other_profiles(*database, settings, *key);
  return secret + '\n';
}

Printed change_key_command(const Settings& settings, const std::string& id,
                           const std::string& profile) {
  if (settings.engines.empty()) return std::unexpected(Complaint{"key update needs --config FILE"});
  return with_store(settings, [&](Database& database) -> Printed {
    const auto key = change_profile(database, settings, {id, profile, command_line}, unix_ms_now());
    if (!key) return store_trouble(settings, key.error());
    if (!*key && key->error().code == ErrorCode::not_found) {
      return std::unexpected(
          Complaint{"no key with that id is in use; `tazuna key list` shows them"});
    }
    if (!*key) return bad_option(key->error());
    warn_of_other_profiles(database, settings, **key);
    return fmt::format("Key {} now has the profile {}.\n", id, profile);
  });
}

Printed list_keys_command(const Settings& settings, Format format) {
  return with_store(settings, [&](Database& database) {
    const bool has_file = !settings.engines.empty();
    return spell(settings, report_keys(database, has_file ? &settings : nullptr, unix_ms_now()),
                 format, {"id", "user", "profile", "state", "created", "expires"});
  });
}

Printed revoke_key_command(const Settings& settings, const std::string& id) {
  return with_store(settings, [&](Database& database) -> Printed {
    const auto exists = revoke_key(database, id, command_line, unix_ms_now());
    if (!exists) return store_trouble(settings, exists.error());
    // It is not repeated, since it may be the key itself.
    if (!*exists) {
      return std::unexpected(Complaint{"no key has that id; `tazuna key list` shows them"});
    }
    return fmt::format("Key {} is revoked.\n", id);
  });
}

Printed stats_command(const Settings& settings, const std::string& since, const std::string& by,
                      Format format) {
  const auto length = parse_duration(since);
  if (!length) return bad_option(invalid_field("since", length.error()));
  if (by == "team" && settings.engines.empty()) {
    return std::unexpected(
        Complaint{"--by team needs --config FILE, for the teams and the time zone"});
  }
  const Period period(*length, unix_ms_now(), settings.timezone);
  return with_store(settings, [&](Database& database) {
    if (by == "team") {
      return spell(settings, report_teams(database, period, settings), format,
                   {"team", "users", "requests", "errors", "thinking_tokens", "answer_tokens",
                    "tokens_today", "tokens_per_day", "tokens_this_month", "tokens_per_month"});
    }
    std::vector<std::string_view> columns = {
        "user",          "requests",         "errors",     "prompt_tokens", "thinking_tokens",
        "answer_tokens", "mean_wait_ms",     "at_ceiling", "suggested_max", "generated_tokens",
        "reread_tokens", "early_exit_tokens"};
    if (by == "end-user") columns.insert(columns.begin() + 1, "end_user");
    if (!settings.teams.empty()) columns.emplace_back("team");
    const UserRows rows = by == "end-user" ? UserRows::by_end_user : UserRows::by_user;
    return spell(settings, report_users(database, period, settings, rows), format, columns);
  });
}

Printed requests_command(const Settings& settings, const ByName<std::string>& filters,
                         Format format) {
  const auto search = Search::parse(filters, format.csv, unix_ms_now(), settings.timezone);
  if (!search) return bad_option(search.error());
  return with_store(settings, [&](Database& database) {
    return spell(settings, search_ledger(database, *search), format,
                 {"id", "arrived", "user", "model", "status", "thinking_tokens", "waited_ms",
                  "took_ms", "error"});
  });
}

Printed request_command(const Settings& settings, const std::string& id, Format format) {
  return with_store(settings, [&](Database& database) -> Printed {
    const auto report = find_row(database, id);
    if (!report) return store_trouble(settings, report.error());
    if (report->rows.empty()) {
      return std::unexpected(
          Complaint{"no turn with that id has ended; `tazuna requests` lists them"});
    }
    if (format.csv) return report->csv();
    const std::string text = report->json(report->rows[0]);
    if (format.json) return text + '\n';
    const Json row = Json::parse_or_absent(text);
    return report->table({"arrived", "user", "model", "status", "error", "waited_ms", "took_ms",
                          "end_user", "team"}) +
           '\n' +
           report->table({"prompt_tokens", "thinking_tokens", "answer_tokens", "thought_end"}) +
           '\n' +
           report->table({"generated_tokens", "cached_tokens", "reread_tokens", "ceiling",
                          "ceiling_reason"}) +
           table_of(
               row["early_exit"].given() ? fmt::format("[{}]", row["early_exit"].raw()) : "[]",
               {"trials", "trial_tokens", "net_tokens", "settled_at", "would_save", "changed"}) +
           table_of(std::string(row["decisions"].raw()), {"about", "choice", "reason"}) +
           table_of(std::string(row["internal"].raw()),
                    {"purpose", "model", "start_ms", "took_ms", "outcome"}) +
           table_of(std::string(row["waits"].raw()), {"cause", "start_ms", "ms"}) +
           table_of(std::string(row["observed"].raw()),
                    {"guard", "action", "rule", "part", "count"}) +
           table_of(std::string(row["legs"].raw()),
                    {"engine", "start_ms", "took_ms", "tokens", "end"}) +
           (row["error_message"].given()
                ? fmt::format("\nIts client was told: {}\n", row["error_message"].text())
                : "");
  });
}

Printed copy_command(const Settings& settings, const std::string& target) {
  if (const auto url = parse_store(target); !url) {
    return std::unexpected(Complaint{"the target " + url.error()});
  }
  if (is_shared_store(settings.store) || !is_shared_store(target)) {
    return std::unexpected(
        Complaint{"it copies a SQLite store to a postgresql:// URL; name the file with --store"});
  }
  return with_store(settings, [&](Database& database) -> Printed {
    auto to = open_store(target);
    const auto count = to ? copy_store(database, *to) : std::unexpected(to.error());
    if (count) {
      return fmt::format("Copied {} rows to {}. Now set `store` to its URL.\n", *count,
                         store_name(target));
    }
    return std::unexpected(Complaint{
        fmt::format("nothing was copied to {} ({})", store_name(target), count.error()), false});
  });
}

Printed backup_command(const Settings& settings, const std::string& path) {
  if (is_shared_store(settings.store)) {
    return std::unexpected(Complaint{"back up a PostgreSQL store with pg_dump"});
  }
  return with_store(settings, [&](Database& database) -> Printed {
    const auto done = database.driver().back_up(path);
    if (done) return fmt::format("{} is a copy of {}.\n", path, settings.store);
    return std::unexpected(
        Complaint{fmt::format("cannot write {} ({}); name a new file in a writable folder", path,
                              done.error()),
                  false});
  });
}

Printed forget_command(const Settings& settings, const std::string& user,
                       const std::string& end_user) {
  // The learner files what all users share under no name.
  if (user.empty()) return std::unexpected(Complaint{"name the user to forget"});
  const std::string account = account_of(user, end_user);
  return with_store(settings, [&](Database& database) -> Printed {
    Stored<std::size_t> count;
    Stored<> done = database.transaction([&]() -> Stored<> {
      count = forget_user(database, account);
      if (!count) return std::unexpected(count.error());
      return post_notice(database, {Notice::Kind::user_forgotten, account, "", command_line},
                         unix_ms_now());
    });
    if (done) done = purge_files(database, account, unix_ms_now());
    if (!done) return store_trouble(settings, done.error());
    database.driver().wipe();
    return fmt::format("Deleted {} stored records of {}'s sessions, files, text and learning.\n",
                       *count, printable(end_user.empty() ? user : end_user));
  });
}

}  // namespace tazuna
