#include "io/store/sqlite.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sqlite3.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <system_error>

namespace tazuna {
namespace {

constexpr int busy_timeout_ms = 2000;
constexpr std::int64_t application_id = 0x545A4E41;  // "TZNA"

// SQLite would make it readable to all. One that exists is never opened here, since closing it
// would drop the locks of every connection in the process.
bool create_private_file(const std::string& path) {
  const int file = ::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  return file >= 0 && ::close(file) == 0;
}

std::unexpected<std::string> system_error() {
  return std::unexpected(std::generic_category().message(errno));
}

class Sqlite final : public Database::Driver {
 public:
  Stored<> open(const std::string& path) {
    sqlite3* connection = nullptr;
    const int status = sqlite3_open_v2(path.c_str(), &connection,
                                       SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
    connection_.reset(connection);
    return check(status == SQLITE_OK ? sqlite3_busy_timeout(connection, busy_timeout_ms) : status);
  }

  Stored<> execute(const std::string& sql) override {
    return check(sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr));
  }

  Stored<> scan(std::string_view sql, std::span<const Database::Value> parameters,
                const Database::EachRow& each_row) override {
    auto kept = statements_.find(sql);
    if (kept == statements_.end()) {
      sqlite3_stmt* prepared = nullptr;
      const std::string text(sql);
      Stored<> done =
          check(sqlite3_prepare_v2(connection_.get(), text.c_str(), -1, &prepared, nullptr));
      if (!done) return done;
      kept = statements_.emplace(sql, std::unique_ptr<sqlite3_stmt, Close>(prepared)).first;
    }
    sqlite3_stmt* statement = kept->second.get();
    for (int position = 1; const Database::Value& value : parameters) {
      bind(statement, position++, value);
    }
    while (sqlite3_step(statement) == SQLITE_ROW) {
      Database::Row row;
      for (int column = 0; column < sqlite3_column_count(statement); ++column) {
        const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement, column));
        row.emplace_back(text, text + sqlite3_column_bytes(statement, column));
      }
      each_row(std::move(row));
    }
    return check(sqlite3_reset(statement));
  }

  Stored<> begin(Database::Transaction kind) override {
    if (kind == Database::Transaction::snapshot) return execute("BEGIN");
    return execute(kind == Database::Transaction::durable
                       ? "PRAGMA synchronous = FULL; BEGIN IMMEDIATE"
                       : "PRAGMA synchronous = NORMAL; BEGIN IMMEDIATE");
  }

  Stored<std::size_t> schema_version() override {
    Database::Row header;
    const Stored<> done = scan(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) "
        "FROM pragma_application_id, pragma_user_version",
        {}, [&](Database::Row row) { header = std::move(row); });
    if (!done) return std::unexpected(done.error());
    if (number_in(header[0]) != application_id && header[2] != "0") {
      return std::unexpected("it is another program's database");
    }
    return static_cast<std::size_t>(number_in(header[1]));
  }

  Stored<> migrate(const std::string& step, std::size_t to_version) override {
    return execute(fmt::format("{}; PRAGMA application_id = {}; PRAGMA user_version = {}", step,
                               application_id, to_version));
  }

  Stored<> back_up(const std::string& path) override {
    if (!create_private_file(path)) return system_error();
    const std::string absolute = std::filesystem::absolute(path);  // which is never read as a URI
    const Database::Value target = absolute;
    Stored<> done = scan("VACUUM INTO ?", {&target, 1}, {});
    if (!done) ::unlink(path.c_str());
    return done;
  }

  Stored<> settle_in() override {
    return execute("PRAGMA journal_mode = WAL; PRAGMA secure_delete = ON");
  }

  // A reader can keep this from working.
  void wipe() override { std::ignore = execute("PRAGMA wal_checkpoint(TRUNCATE)"); }

 private:
  struct Close {
    void operator()(sqlite3* connection) const { sqlite3_close_v2(connection); }
    void operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }
  };

  static void bind(sqlite3_stmt* statement, int position, const Database::Value& value) {
    if (const auto* text = std::get_if<std::string_view>(&value)) {
      // A null pointer would bind NULL.
      sqlite3_bind_text(statement, position, text->empty() ? "" : text->data(),
                        static_cast<int>(text->size()), SQLITE_STATIC);
    } else if (const auto number = std::get<std::optional<std::int64_t>>(value)) {
      sqlite3_bind_int64(statement, position, *number);
    } else {
      sqlite3_bind_null(statement, position);
    }
  }

  Stored<> check(int status) const {
    if (status == SQLITE_OK) return {};
    return std::unexpected<std::string>(sqlite3_errmsg(connection_.get()));
  }

  std::unique_ptr<sqlite3, Close> connection_;
  ByName<std::unique_ptr<sqlite3_stmt, Close>> statements_;
};

}  // namespace

Stored<std::unique_ptr<Database::Driver>> open_sqlite(const std::string& path) {
  if (!create_private_file(path) && errno != EEXIST) return system_error();
  // SQLite would open an unwritable file without complaint.
  if (::access(path.c_str(), R_OK | W_OK) != 0) return system_error();
  auto driver = std::make_unique<Sqlite>();
  if (const Stored<> opened = driver->open(path); !opened) return std::unexpected(opened.error());
  return driver;
}

}  // namespace tazuna
