#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/util/enum_names.hpp"
#include "io/store/database.hpp"

namespace tazuna {

// A change by an operator, which a running gateway must follow and log.
struct Notice {
  enum class Kind : std::uint8_t {
    key_created,
    key_revoked,
    user_forgotten,
    key_changed,
    turn_cancelled
  };
  Kind kind;
  std::string user;
  std::string key_id = {};  // or a turn's id
  std::string source = {};  // where the operator acted
  std::int64_t id = 0;
};

Stored<> post_notice(Database& database, const Notice& notice, std::int64_t now_unix_ms);
Stored<std::vector<Notice>> notices_after(Database& database, std::int64_t id);
Stored<std::int64_t> last_notice_id(Database& database);

}  // namespace tazuna
