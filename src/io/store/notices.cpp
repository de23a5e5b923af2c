#include "io/store/notices.hpp"

namespace tazuna {
namespace {

constexpr EnumNames<Notice::Kind, 5> notice_names = {
    {"key_created", "key_revoked", "user_forgotten", "key_changed", "turn_cancelled"}};

}  // namespace

Stored<> post_notice(Database& database, const Notice& notice, std::int64_t now_unix_ms) {
  const auto id = database.next_revision("notices");
  if (!id) return std::unexpected(id.error());
  return database.change(
      "INSERT INTO notices VALUES (?, ?, ?, ?, ?, ?)",
      {*id, now_unix_ms, notice_names.of(notice.kind), notice.user, notice.key_id, notice.source});
}

Stored<std::vector<Notice>> notices_after(Database& database, std::int64_t id) {
  const auto rows = database.query(
      "SELECT kind, username, key_id, source, id FROM notices WHERE id > ? ORDER BY id", {id});
  if (!rows) return std::unexpected(rows.error());
  std::vector<Notice> notices;
  for (const Database::Row& row : *rows) {
    if (const auto kind = notice_names.find(row[0])) {
      notices.push_back({*kind, row[1], row[2], row[3], number_in(row[4])});
    }
  }
  return notices;
}

Stored<std::int64_t> last_notice_id(Database& database) {
  const auto rows = database.query("SELECT max(id) FROM notices");
  if (!rows) return std::unexpected(rows.error());
  return number_in(rows->front().front());
}

}  // namespace tazuna
