// GET /v1/usage: where the caller stands against each of their limits.

#include "base/wire/json_writer.hpp"
#include "gateway/api/user_call.hpp"

namespace tazuna {
namespace {

JsonObject standing(std::int64_t limit, std::int64_t used) {
  JsonObject json;
  json.number("limit", limit)
      .number("used", used)
      .number("remaining", std::max<std::int64_t>(limit - used, 0));
  return json;
}

// The limits that a user and a team both can have.
JsonObject shared_limits(const UserCall& call, const std::string& account,
                         std::optional<int> concurrent, bool is_of_team) {
  JsonObject json;
  for (const TokenQuota& quota : call.services.state.quotas.token_quotas(
           call.account(), call.profile().limits, call.unix_ms)) {
    if (!quota.limit || quota.is_of_team != is_of_team) continue;
    json.raw(quota.key(), standing(*quota.limit, quota.used)
                              .text("resets_at", utc_time(quota.reset_unix_ms))
                              .close());
  }
  if (concurrent) {
    json.raw("concurrent",
             standing(*concurrent, call.services.fleet.queue().legs_of(account)).close());
  }
  return json;
}

}  // namespace

UserResult get_usage(UserCall& call) {
  const Limits& limits = call.profile().limits;
  co_await call.services.sync.catch_up(call.account(), "", limits, false);

  JsonObject own = shared_limits(call, call.account(), limits.concurrent, false);
  if (const auto rate = call.services.state.quotas.requests(call.account(), limits,
                                                            call.services.clock.unix_ms())) {
    own.raw("requests_per_minute",
            standing(rate->limit, rate->limit - rate->remaining)
                .text("resets_at", utc_time(call.unix_ms + rate->reset.count()))
                .close());
  }
  if (limits.answer_tokens) {
    own.raw("answer_tokens", JsonObject().number("limit", *limits.answer_tokens).close());
  }
  std::string team = "null";
  if (limits.team) {
    JsonObject its =
        shared_limits(call, account_of_team(limits.team->name), limits.team->concurrent, true);
    team = JsonObject().text("name", limits.team->name).raw("limits", its.close()).close();
  }
  const User& user = call.key.user;
  co_return JsonObject()
      .text("object", "usage")
      .text("user", user.name)
      .text_or_null("end_user", user.end_user())
      .text("profile", user.profile)
      .text("timezone", call.settings->timezone.name())
      .raw("limits", own.close())
      .raw("team", team)
      .close();
}

}  // namespace tazuna
