#include "io/store/keys.hpp"

#include "app/admin/call.hpp"
#include "base/wire/json_writer.hpp"
#include "gateway/api/http.hpp"
#include "io/net/off_loop.hpp"

namespace tazuna {
namespace {

constexpr std::size_t max_order_bytes = 4096;

std::string source_of(const AdminCall& call) {
  return "admin API, from " + call.exchange.peer();
}

Result<KeyOrder> read_order(std::string body) {
  const Json json = Json::parse_or_absent(std::move(body));
  if (!json.is(Json::Kind::object)) {
    return std::unexpected(invalid_field("body", "must be a JSON object with user and profile"));
  }
  for (const Json& field : json.children()) {
    const std::string name(field.key());
    // A misspelt `expires` would make a key that lasts for ever.
    if (name != "user" && name != "profile" && name != "expires") {
      return std::unexpected(
          invalid_field("body", in_quotes(name) + " is unknown; give user, profile and expires"));
    }
    if (field.given() && !field.is(Json::Kind::string)) {
      return std::unexpected(invalid_field(name, "must be a string"));
    }
  }
  const auto text = [&](std::string_view name) { return std::string(json[name].text()); };
  return KeyOrder{{text("user"), text("profile")}, text("expires")};
}

}  // namespace

AdminResult get_keys(AdminCall& call) {
  const auto keys = co_await ask_store(call.loop(), call.store, [](Database& database) {
    return report_keys(database, unix_ms_now());
  });
  if (!keys) co_return std::unexpected(store_failed(keys.error()));
  co_return AdminReply{keys->json()};
}

AdminResult post_key(AdminCall& call) {
  const auto body =
      co_await call.exchange.read_body([](std::size_t bytes) { return bytes <= max_order_bytes; });
  const auto order = read_order(body.value_or(""));
  if (!order) co_return std::unexpected(order.error());
  const std::string secret = new_secret();
  const auto key = make_key(*call.gateway.settings(), *order, secret, unix_ms_now());
  if (!key) co_return std::unexpected(key.error());

  const std::string source = source_of(call);
  const auto kept = co_await ask_store(call.loop(), call.store, [&](Database& database) {
    return insert_key(database, *key, source);
  });
  if (!kept) co_return std::unexpected(store_failed(kept.error()));
  co_await call.gateway.authenticator().catch_up();
  co_return AdminReply{JsonObject().text("id", key->id()).text("key", secret).close()};
}

AdminResult delete_key(AdminCall& call) {
  const std::string source = source_of(call);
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
