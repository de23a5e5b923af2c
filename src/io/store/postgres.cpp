#include "io/store/postgres.hpp"

#include <fmt/core.h>
#include <libpq-fe.h>
#include <poll.h>

#include <array>
#include <chrono>
#include <utility>

namespace tazuna {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds max_silence(10'000);
constexpr std::chrono::milliseconds reconnect_pause(200);
constexpr Oid bigint_type = 20;
constexpr Oid text_type = 25;

// A gateway that freezes inside a transaction must not hold up the others for long.
constexpr const char* session_settings =
    "SET lock_timeout = '2s'; SET idle_in_transaction_session_timeout = '5s'; "
    "SET client_min_messages = error; SET jit = off";

// PostgreSQL's text is UTF-8 with no NUL. So NUL is kept as \1 and 0, and \1 as \1 and 1.
std::string escaped_for_postgres(std::string_view text) {
  std::string out;
  for (const char c : as_utf8(text)) {
    if (c == '\0' || c == '\1') out += '\1';
    out += c == '\0' || c == '\1' ? static_cast<char>('0' + c) : c;
  }
  return out;
}

std::string unescaped_from_postgres(std::string_view text) {
  std::string out;
  for (std::size_t at = text.find('\1'); at < text.size() - 1 && !text.empty();
       at = text.find('\1')) {
    out.append(text.substr(0, at)) += static_cast<char>(text[at + 1] - '0');
    text.remove_prefix(at + 2);
  }
  return out.append(text);
}

std::string with_dollar_parameters(std::string_view sql) {
  std::string out;
  for (int count = 0; !sql.empty(); sql.remove_prefix(1)) {
    out += sql[0] == '?' ? '$' : sql[0];
    if (sql[0] == '?' && sql.find_first_of("123456789") != 1) out += std::to_string(++count);
  }
  return out;
}

class Postgres final : public Database::Driver {
 public:
  explicit Postgres(std::string url) : url_(std::move(url)) {}

  Stored<> connect() {
    if (connection_ && PQtransactionStatus(connection_.get()) == PQTRANS_IDLE) {
      // It takes two reads to notice that the server has said goodbye and gone.
      for (int reads = 0; reads < 2; ++reads) PQconsumeInput(connection_.get());
    }
    if (PQstatus(connection_.get()) == CONNECTION_OK) return {};
    if (Clock::now() < next_try_) return std::unexpected(why_not_connected_);

    // Later values win, so the URL can change the first two.
    const std::array names = {"connect_timeout", "application_name", "dbname", "client_encoding",
                              static_cast<const char*>(nullptr)};
    const std::array values = {"3", "tazuna", url_.c_str(), "UTF8",
                               static_cast<const char*>(nullptr)};
    connection_.reset(PQconnectdbParams(names.data(), values.data(), 1));
    statements_.clear();
    if (PQstatus(connection_.get()) == CONNECTION_OK &&
        PQsetnonblocking(connection_.get(), 1) == 0) {
      return await(PQsendQuery(connection_.get(), session_settings), {});
    }
    next_try_ = Clock::now() + reconnect_pause;
    why_not_connected_ = hang_up().error();
    return std::unexpected(why_not_connected_);
  }

  Stored<> execute(const std::string& sql) override {
    if (Stored<> ready = connect(); !ready) return ready;
    return await(PQsendQuery(connection_.get(), sql.c_str()), {});
  }

  Stored<> scan(std::string_view sql, std::span<const Database::Value> parameters,
                const Database::EachRow& each_row) override {
    if (Stored<> ready = connect(); !ready) return ready;
    std::vector<Oid> types;
    std::vector<std::string> texts(parameters.size());
    std::vector<const char*> values;
    for (const Database::Value& value : parameters) {
      const auto* text = std::get_if<std::string_view>(&value);
      const auto number = text ? std::nullopt : std::get<std::optional<std::int64_t>>(value);
      std::string& spelled = texts[values.size()] =
          text ? escaped_for_postgres(*text) : std::to_string(number.value_or(0));
      types.push_back(text ? text_type : bigint_type);
      values.push_back(text != nullptr || number ? spelled.c_str() : nullptr);
    }
    const auto count = static_cast<int>(values.size());
    if (!statements_.contains(sql)) {
      const std::string name = std::to_string(statements_.size());
      Stored<> prepared =
          await(PQsendPrepare(connection_.get(), name.c_str(), with_dollar_parameters(sql).c_str(),
                              count, types.data()),
                {});
      if (!prepared) return prepared;
      statements_.emplace(sql, name);
    }
    return await(PQsendQueryPrepared(connection_.get(), statements_.find(sql)->second.c_str(),
                                     count, values.data(), nullptr, nullptr, 0),
                 each_row);
  }

  Stored<> begin(Database::Transaction kind) override {
    using enum Database::Transaction;
    if (kind == brief) {
      return execute("BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL synchronous_commit = off");
    }
    if (kind == snapshot) return execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
    return execute(
        "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(hashtext('tazuna'))");
  }

  Stored<std::size_t> schema_version() override {
    std::int64_t found = 0;
    const auto keep = [&](const Database::Row& row) { found = number_in(row[0]); };
    Stored<> done = scan(
        "SELECT count(*) FROM pg_tables WHERE schemaname = current_schema() "
        "AND tablename = 'tazuna_schema'",
        {}, keep);
    if (done && found > 0) done = scan("SELECT max(version) FROM tazuna_schema", {}, keep);
    if (!done) return std::unexpected(done.error());
    return static_cast<std::size_t>(found);
  }

  Stored<> migrate(const std::string& step, std::size_t to_version) override {
    static const Pattern options(R"(\) STRICT(?:, WITHOUT ROWID)?)");
    static const Pattern integer(R"(\bINTEGER\b)");
    static const Pattern text(R"(\bTEXT\b)");  // Sorted by its bytes, as in SQLite.
    return execute(
        fmt::format("{}; CREATE TABLE IF NOT EXISTS tazuna_schema (version BIGINT); "
                    "INSERT INTO tazuna_schema VALUES ({})",
                    text.replace_all(integer.replace_all(options.replace_all(step, ")"), "BIGINT"),
                                     R"(TEXT COLLATE "C")"),
                    to_version));
  }

  Stored<> back_up(const std::string& /*path*/) override {
    return std::unexpected("PostgreSQL is backed up with pg_dump");
  }

 private:
  struct Close {
    void operator()(PGconn* connection) const { PQfinish(connection); }
    void operator()(PGresult* result) const { PQclear(result); }
  };

  // libpq's own calls would wait for ever on a server that has gone silent.
  bool until_result_is_ready() {
    PGconn* connection = connection_.get();
    while (true) {
      const int unsent = PQflush(connection);
      if (unsent == 0 && PQisBusy(connection) == 0) return true;
      pollfd socket{PQsocket(connection),
                    static_cast<short>(unsent == 0 ? POLLIN : POLLIN | POLLOUT), 0};
      if (unsent < 0 || poll(&socket, 1, max_silence.count()) == 0 ||
          PQconsumeInput(connection) == 0) {
        return false;
      }
    }
  }

  Stored<> await(int was_sent, const Database::EachRow& each_row) {
    Stored<> outcome;
    while (was_sent == 1 && until_result_is_ready()) {
      const std::unique_ptr<PGresult, Close> result(PQgetResult(connection_.get()));
      if (!result) return outcome;
      if (PQresultStatus(result.get()) == PGRES_FATAL_ERROR) {
        const char* reason = PQresultErrorField(result.get(), PG_DIAG_MESSAGE_PRIMARY);
        outcome = std::unexpected(reason ? reason : "the connection was lost");
      }
      for (int i = 0; each_row && i < PQntuples(result.get()); ++i) {
        Database::Row row;
        for (int j = 0; j < PQnfields(result.get()); ++j) {
          row.push_back(unescaped_from_postgres(PQgetvalue(result.get(), i, j)));
        }
        each_row(std::move(row));
      }
    }
    return hang_up();
  }

  std::unexpected<std::string> hang_up() {
    const std::string_view message = PQerrorMessage(connection_.get());
    std::string reason(message.empty() ? "the server went silent"
                                       : message.substr(0, message.find('\n')));
    connection_.reset();
    return std::unexpected(std::move(reason));
  }

  std::string url_;
  std::unique_ptr<PGconn, Close> connection_;
  ByName<std::string> statements_;
  Clock::time_point next_try_;
  std::string why_not_connected_;
};

}  // namespace

Stored<std::unique_ptr<Database::Driver>> connect_to_postgres(const std::string& url) {
  // libpq's words for a bad URL quote it, password and all.
  PQconninfoOption* options = PQconninfoParse(url.c_str(), nullptr);
  if (!options) return std::unexpected("its URL is malformed; percent-encode the password");
  PQconninfoFree(options);
  auto driver = std::make_unique<Postgres>(url);
  if (const Stored<> connected = driver->connect(); !connected) {
    return std::unexpected(connected.error());
  }
  return driver;
}

}  // namespace tazuna
