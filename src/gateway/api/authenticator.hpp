#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/policy/keyring.hpp"
#include "gateway/api/audit.hpp"
#include "io/net/exchange.hpp"
#include "io/store/store.hpp"

namespace tazuna {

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
    std::function<void()> keys_may_have_changed;  // also now and then, since keys expire
  };

  Authenticator(net::Loop& loop, Store& store, AuthFailures& auth_failures, StoredKeys stored,
                Hooks hooks);
  void start() { net::spawn(loop_, follow_notices()); }
  void configure(SharedSettings settings);

  Result<Key> identify(const net::Exchange& exchange) const;
  const Key* find(const KeyHash& hash) const { return keyring_->find_by_hash(hash); }
  // The refusal, if a key that was valid for this user no longer is.
  std::optional<Error> check_again(const KeyHash& hash, const std::string& user) const;
  net::Task<> catch_up();
  void stop();

 private:
  net::Task<> follow_notices();

  net::Loop& loop_;
  Store& store_;
  AuthFailures& auth_failures_;
  StoredKeys stored_;
  Hooks hooks_;
  SharedSettings settings_;
  std::optional<Keyring> keyring_;
  net::Signal wake_;
  bool stopped_ = false;
};

}  // namespace tazuna
