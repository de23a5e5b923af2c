#pragma once

#include <cstdint>
#include <expected>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <variant>
#include <vector>

#include "base/util/text.hpp"
#include "formats/config/settings.hpp"

namespace tazuna {

// The error is the database's own short reason.
template <typename T = void>
using Stored = std::expected<T, std::string>;

// One connection to SQLite or PostgreSQL, for one thread at a time. All SQL outside the two drivers
// is of the kind that both understand, with parameters written ? or ?N.
class Database {
 public:
  using Value = std::variant<std::optional<std::int64_t>, std::string_view>;
  using Row = std::vector<std::string>;  // NULL reads as an empty text
  using EachRow = std::function<void(Row)>;

  enum class Transaction : std::uint8_t {
    exclusive,  // of every other such transaction, in any process
    durable,    // the same, and it outlasts a power cut
    brief,      // it may run beside others, holding only the rows that it writes
    snapshot,   // it only reads
  };

  class Driver {
   public:
    Driver() = default;
    Driver(const Driver&) = delete;
    Driver& operator=(const Driver&) = delete;
    virtual ~Driver() = default;

    // Several statements, with no parameters and no result.
    virtual Stored<> execute(const std::string& sql) = 0;
    // Statements are kept for reuse, so `sql` must not be built from data.
    virtual Stored<> scan(std::string_view sql, std::span<const Value> parameters,
                          const EachRow& each_row) = 0;
    virtual Stored<> begin(Transaction kind) = 0;

    // It is 0 in an empty database.
    virtual Stored<std::size_t> schema_version() = 0;
    // The step is written as for SQLite.
    virtual Stored<> migrate(const std::string& step, std::size_t to_version) = 0;
    // Into a new file, as of one moment, while others go on writing.
    virtual Stored<> back_up(const std::string& path) = 0;

    // Once the database is known to be a store.
    virtual Stored<> settle_in() { return {}; }
    // Tries to leave no copy of what was deleted.
    virtual void wipe() {}
  };

  // A path, or a postgresql:// URL.
  static Stored<Database> open(const std::string& place);

  Driver& driver() { return *driver_; }
  Stored<std::vector<Row>> query(std::string_view sql,
                                 std::initializer_list<Value> parameters = {});
  Stored<> change(std::string_view sql, std::initializer_list<Value> parameters = {});

  template <typename Work>
  Stored<> transaction(Work work, Transaction kind = Transaction::exclusive) {
    Stored<> result = driver_->begin(kind);
    if (result) result = work();
    if (result) result = driver_->execute("COMMIT");
    if (!result) std::ignore = driver_->execute("ROLLBACK");
    return result;
  }

  // A number above any that this counter gave before. It locks the counter until the transaction
  // ends, so a reader that has seen one revision can miss no lower one.
  Stored<std::int64_t> next_revision(std::string_view counter);

 private:
  explicit Database(std::unique_ptr<Driver> driver) : driver_(std::move(driver)) {}

  std::unique_ptr<Driver> driver_;
};

// As belongs_to() in account.hpp, with the owner as ?1. A space is the character after the
// separator.
inline constexpr std::string_view belongs_to_account =
    "(username = ?1 OR username > ?1 || '\x1f' AND username < ?1 || ' ')";

inline std::int64_t number_in(std::string_view cell) {
  return parse_integer(cell).value_or(0);
}

inline std::string cell_of(std::optional<std::int64_t> number) {
  return number ? std::to_string(*number) : "";
}

}  // namespace tazuna
