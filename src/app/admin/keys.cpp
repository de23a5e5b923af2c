#include "io/store/keys.hpp"

#include <fmt/format.h>

#include "app/admin/call.hpp"
#include "base/util/random.hpp"
#include "base/util/text.hpp"
#include "base/wire/json_writer.hpp"
#include "io/net/off_loop.hpp"

namespace tazuna {
namespace {

constexpr std::size_t max_order_bytes = 4096;

// A misspelt `expires` would make a key that lasts for ever, so no other field is taken.
net::Task<Result<KeyOrder>> read_order(AdminCall& call, std::vector<std::string> fields) {
  const auto body =
      co_await call.exchange.read_body([](std::size_t bytes) { return bytes <= max_order_bytes; });
  const Json json = Json::parse_or_absent(body.value_or(""));
  const std::string wanted = fmt::format("{}", fmt::join(fields, ", "));
  if (!json.is(Json::Kind::object)) {
    co_return std::unexpected(invalid_field("body", "must be a JSON object with " + wanted));
  }
  for (const Json& field : json.children()) {
    const std::string name(field.key());
    if (!contains(fields, name)) {
      co_return std::unexpected(
          invalid_field("body", in_quotes(name) + " is unknown; give " + wanted));
    }
    if (field.given() && !field.is(Json::Kind::string)) {
      co_return std::unexpected(invalid_field(name, "must be a string"));
    }
  }
  const auto text = [&](std::string_view name) { return std::string(json[name].text()); };
  co_return KeyOrder{text("user"), text("profile"), text("expires")};
}

// Once the gateway has the key as it now is.
net::Task<JsonObject> describe_key(AdminCall& call, const Key& key) {
  Authenticator& authenticator = call.gateway.authenticator();
  co_await authenticator.catch_up();
  const auto others = other_profiles(*call.gateway.settings(), authenticator.stored_keys(),
                                     key.user, unix_ms_now());
  JsonObject json;
  co_return json.text("id", key.id()).raw("other_profiles", to_json(others));
}

}  // namespace

AdminResult get_keys(AdminCall& call) {
  const auto keys = co_await ask_store(
      call.loop(), call.store, [settings = call.gateway.settings()](Database& database) {
        return report_keys(database, settings.get(), unix_ms_now());
      });
  if (!keys) co_return std::unexpected(store_failed(keys.error()));
  co_return AdminReply{keys->json()};
}

AdminResult post_key(AdminCall& call) {
  const auto order = co_await read_order(call, {"user", "profile", "expires"});
  if (!order) co_return std::unexpected(order.error());
  const std::string secret = new_secret();
  const auto key = make_key(*call.gateway.settings(), *order, secret, unix_ms_now());
  if (!key) co_return std::unexpected(key.error());

  const std::string source = call.source();
  const auto kept = co_await ask_store(call.loop(), call.store, [&](Database& database) {
    return insert_key(database, *key, source);
  });
  if (!kept) co_return std::unexpected(store_failed(kept.error()));
  co_return AdminReply{(co_await describe_key(call, *key)).text("key", secret).close()};
}

AdminResult patch_key(AdminCall& call) {
  const auto order = co_await read_order(call, {"profile"});
  if (!order) co_return std::unexpected(order.error());
  const KeyChange change{call.subject, order->profile, call.source()};
  const auto key = co_await ask_store(
      call.loop(), call.store, [&, settings = call.gateway.settings()](Database& database) {
        return change_profile(database, *settings, change, unix_ms_now());
      });
  if (!key) co_return std::unexpected(store_failed(key.error()));
  if (!*key) co_return std::unexpected(key->error());
  co_return AdminReply{(co_await describe_key(call, **key)).close()};
}

AdminResult delete_key(AdminCall& call) {
  const std::string source = call.source();
  const auto exists = co_await ask_store(call.loop(), call.store, [&](Database& database) {
    return revoke_key(database, call.subject, source, unix_ms_now());
  });
  if (!exists) co_return std::unexpected(store_failed(exists.error()));
  if (!*exists) {
    co_return std::unexpected(
        Error{ErrorCode::not_found, "No key has this id. GET /api/keys lists them."});
  }
  co_await call.gateway.authenticator().catch_up();
  co_return AdminReply{"{}"};
}

}  // namespace tazuna
