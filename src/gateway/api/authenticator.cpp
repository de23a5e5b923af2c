#include "gateway/api/authenticator.hpp"

#include <fmt/core.h>

#include <utility>

#include "gateway/api/http.hpp"
#include "io/net/clock.hpp"
#include "io/net/off_loop.hpp"
#include "io/store/keys.hpp"

namespace tazuna {
namespace {

constexpr Duration notice_period = std::chrono::milliseconds(250);

struct News {
  std::vector<Notice> notices;
  std::vector<Key> keys;
};

// Nothing, if the store cannot be read. The next look will find them.
News news_after(Database& database, std::int64_t notice) {
  auto notices = notices_after(database, notice);
  if (!notices || notices->empty()) return {};
  auto keys = list_keys(database);
  return keys ? News{*std::move(notices), *std::move(keys)} : News();
}

}  // namespace

Stored<StoredKeys> StoredKeys::load(Database& database) {
  const auto last_notice = last_notice_id(database);
  if (!last_notice) return std::unexpected(last_notice.error());
  auto keys = list_keys(database);
  if (!keys) return std::unexpected(keys.error());
  return StoredKeys{*std::move(keys), *last_notice};
}

Authenticator::Authenticator(net::Loop& loop, Store& store, AuthFailures& auth_failures,
                             StoredKeys stored, Hooks hooks)
    : loop_(loop),
      store_(store),
      auth_failures_(auth_failures),
      stored_(std::move(stored)),
      hooks_(std::move(hooks)),
      wake_(loop) {}

void Authenticator::configure(SharedSettings settings) {
  settings_ = std::move(settings);
  keyring_.emplace(*settings_, stored_.keys);
  hooks_.keys_may_have_changed();
}

Result<Key> Authenticator::identify(const net::Exchange& exchange) {
  const auto refuse = [&](std::string message, std::string_view reason, std::string_view user) {
    auth_failures_.record(exchange, "client", reason, user);
    return std::unexpected(Error{ErrorCode::invalid_api_key, std::move(message)});
  };
  std::string_view reason = "missing";
  for (const std::string_view secret : {bearer_token(exchange), exchange.header("x-api-key")}) {
    if (secret.empty()) continue;
    reason = "unknown";
    const Key* key = keyring_->find(secret);
    if (!key) continue;
    const KeyState state = key->state(*settings_, unix_ms_now());
    if (state == KeyState::active) return with_end_user(*key, exchange);
    const std::string_view name = key_state_names.of(state);
    return refuse(state == KeyState::no_profile
                      ? "This key's profile is gone. Ask the operator to give it another."
                      : fmt::format("This key is {}. Ask the operator for a new one.", name),
                  name, key->user.name);
  }
  return refuse(
      "The key is missing or wrong. Send the one that the operator gave you, as `Authorization: "
      "Bearer KEY`.",
      reason, "");
}

// The name is taken as it is. Decoding it, or folding its case, could make two people one.
Result<Key> Authenticator::with_end_user(Key key, const net::Exchange& exchange) {
  const auto user = settings_->users.find(key.user.name);
  if (user == settings_->users.end() || user->second.end_user_header.empty()) return key;
  const std::string& header = user->second.end_user_header;
  const std::string_view name = exchange.header(header);
  if (name.empty()) return key;
  const auto refuse = [&](std::string_view reason, const std::string& problem) {
    auth_failures_.record(exchange, "client", reason, key.user.name);
    return std::unexpected(invalid_field(header, problem));
  };
  if (!is_valid_name(name)) {
    return refuse(
        "bad_end_user",
        fmt::format("must name a person in at most {} bytes of UTF-8, with no control character",
                    max_user_name_bytes));
  }
  auto& known = end_users_[key.user.name];
  if (known.size() >= max_end_users && !known.contains(name)) {
    return refuse("too_many_end_users",
                  fmt::format("has named {} people since the gateway started, which is the limit; "
                              "send the same value each time for one person",
                              max_end_users));
  }
  known.emplace(name);
  key.user.account = account_of(key.user.name, name);
  return key;
}

std::optional<Error> Authenticator::check_again(const KeyHash& hash,
                                                const std::string& user) const {
  const Key* key = keyring_->find_by_hash(hash);
  if (key && key->is_active_for(user, *settings_, unix_ms_now())) return std::nullopt;
  return Error{
      ErrorCode::invalid_api_key,
      "This key stopped being valid while the request waited. Ask the operator for a new one."};
}

net::Task<> Authenticator::catch_up() {
  News news = co_await ask_store(loop_, store_, [after = stored_.last_notice](Database& database) {
    return news_after(database, after);
  });
  if (stopped_ || news.notices.empty() || news.notices.back().id <= stored_.last_notice) co_return;
  for (const Notice& notice : news.notices) {
    if (notice.id <= stored_.last_notice) continue;  // Another look came back first.
    if (notice.kind == Notice::Kind::user_forgotten) hooks_.forget(notice.user);
    if (notice.kind == Notice::Kind::turn_cancelled) hooks_.cancel_turn(notice.key_id);
    log_notice(notice);
  }
  stored_ = {std::move(news.keys), news.notices.back().id};
  keyring_.emplace(*settings_, stored_.keys);
  hooks_.keys_may_have_changed();
}

net::Task<> Authenticator::follow_notices() {
  net::Alarm alarm(loop_, [this] { wake_.notify(); });
  while (!stopped_) {
    alarm.set(notice_period);
    co_await wake_.wait();
    hooks_.keys_may_have_changed();
    co_await catch_up();
  }
}

void Authenticator::stop() {
  stopped_ = true;
  wake_.notify();
}

}  // namespace tazuna
