#include "gateway/api/audit.hpp"

#include <chrono>
#include <utility>

#include "base/util/account.hpp"
#include "base/util/text.hpp"
#include "io/net/clock.hpp"
#include "io/telemetry/log.hpp"

namespace tazuna {
namespace {

constexpr std::size_t max_logged_path_bytes = 100;
constexpr int max_logged_failures_per_second = 50;

}  // namespace

void log_turn(const LedgerRow& row) {
  const Tally& tally = row.tally;
  LogLine("turn")
      .with("id", row.id)
      .with("user", row.user)
      .with("end_user", row.end_user)
      .with("team", row.team)
      .with("model", row.model)
      .with("status", name_of(row.status))
      .with("error", row.error)
      .with("prompt_tokens", tally.prompt_tokens)
      .with("thinking_tokens", tally.thinking_tokens)
      .with("answer_tokens", tally.answer_tokens)
      .with("generated_tokens", row.generated_tokens())
      .with("first_grant", tally.first_grant)
      .with("extensions", tally.extensions)
      .with("thought_end", name_of(tally.thought_end))
      .with("legs", std::ssize(tally.legs))
      .with("priority", priority_names.of(row.priority))
      .with("waited_ms", row.waited.count())
      .with("took_ms", row.took.count())
      .with("trace_id", row.trace_id)
      .info();
}

void log_notice(const Notice& notice) {
  constexpr EnumNames<Notice::Kind, 5> messages = {
      {"a key was created", "a key was revoked", "a user was forgotten",
       "a key's profile was changed", "a turn was cancelled"}};
  LogLine(messages.of(notice.kind))
      .with("user", user_in(notice.user))
      .with("end_user", end_user_in(notice.user))
      .with(notice.kind == Notice::Kind::turn_cancelled ? "id" : "key_id", notice.key_id)
      .with("source", notice.source)
      .info();
}

void AuthFailures::record(const net::Exchange& exchange, std::string_view listener,
                          std::string_view reason, std::string_view user) {
  metrics_.count_failed_authentication(listener);
  const std::int64_t second = steady_now() / std::chrono::seconds(1);
  if (std::exchange(second_, second) != second) logged_ = 0;
  if (logged_ == max_logged_failures_per_second) {
    ++unlogged_;
    return;
  }
  ++logged_;
  LogLine line("authentication failed");
  line.with("listener", listener)
      .with("peer", exchange.peer())
      .with("path", utf8_head(exchange.path(), max_logged_path_bytes))
      .with("reason", reason)
      .with("user", user);
  if (unlogged_ > 0) line.with("unlogged", std::exchange(unlogged_, 0));
  line.warn();
}

}  // namespace tazuna
