#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/policy/keyring.hpp"
#include "gateway/api/audit.hpp"
#include "io/net/exchange.hpp"
#include "io/store/store.hpp"

namespace tazuna {

// For each user, since the gateway started. Each has counts that stay in memory.
inline constexpr std::size_t max_end_users = 10'000;

// The stored keys, and the last notice that they reflect.
struct StoredKeys {
  static Stored<StoredKeys> load(Database& database);

  std::vector<Key> keys;
  std::int64_t last_notice = 0;
};

// Who may come in. It follows the store's notices, so an operator's command is in force at once.
class Authenticator {
 public:
  struct Hooks {
    std::function<void(const std::string& user)> forget;
    std::function<void(const std::string& turn_id)> cancel_turn;
    std::function<void()> keys_may_have_changed;  // also now and then, since keys expire
  };

  Authenticator(net::Loop& loop, Store& store, AuthFailures& auth_failures, StoredKeys stored,
                Hooks hooks);
  void start() { net::spawn(loop_, follow_notices()); }
  void configure(SharedSettings settings);

  // The key's user has the end user's account, if the request names one and may.
  Result<Key> identify(const net::Exchange& exchange);
  const std::vector<Key>& stored_keys() const { return stored_.keys; }
  const Key* find(const KeyHash& hash) const { return keyring_->find_by_hash(hash); }
  // The refusal, if a key that was valid for this user no longer is.
  std::optional<Error> check_again(const KeyHash& hash, const std::string& user) const;
  net::Task<> catch_up();
  void stop();

 private:
  Result<Key> with_end_user(Key key, const net::Exchange& exchange);
  net::Task<> follow_notices();

  net::Loop& loop_;
  Store& store_;
  AuthFailures& auth_failures_;
  StoredKeys stored_;
  Hooks hooks_;
  SharedSettings settings_;
  std::optional<Keyring> keyring_;
  ByName<std::set<std::string, std::less<>>> end_users_;  // that each user has named
  net::Signal wake_;
  bool stopped_ = false;
};

}  // namespace tazuna
