#include "core/schedule/quotas.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

namespace tazuna {
namespace {

constexpr std::int64_t minute_ms = Duration(std::chrono::minutes(1)).count();
constexpr std::int64_t day_ms = Duration(std::chrono::days(1)).count();

}  // namespace

Quotas::Account& Quotas::account(const std::string& user, std::int64_t now_unix_ms) {
  Account& found = accounts_[user];
  auto& admitted = found.admitted_unix_ms;
  while (!admitted.empty() && admitted.front() + minute_ms <= now_unix_ms) admitted.pop_front();
  // The system's clock can be set back.
  while (!admitted.empty() && admitted.back() > now_unix_ms) admitted.pop_back();
  if (found.day.unix_day != now_unix_ms / day_ms) found.day = {.unix_day = now_unix_ms / day_ms};
  PeerUsage& peer_usage = found.peer_usage;
  if (peer_usage.day.unix_day != found.day.unix_day) peer_usage.day.tokens = 0;
  if (peer_usage.newest_unix_ms + minute_ms <= now_unix_ms) peer_usage.requests = 0;
  return found;
}

std::optional<Error> Quotas::check_tokens(const std::string& user, const Limits& limits,
                                          std::int64_t now_unix_ms) {
  const auto left = tokens(user, limits, now_unix_ms);
  if (!left || left->remaining > 0) return std::nullopt;
  return Error{.code = ErrorCode::token_limit,
               .message = fmt::format("Your {} tokens for today are used up. Wait until 00:00 "
                                      "UTC, or ask the operator to raise limits.tokens_per_day.",
                                      left->limit),
               .retry_after = left->reset};
}

void Quotas::raise_peer_tokens(const std::string& user, const DayUsage& day) {
  DayUsage& known = accounts_[user].peer_usage.day;
  if (std::tie(day.unix_day, day.tokens) > std::tie(known.unix_day, known.tokens)) known = day;
}

std::optional<Error> Quotas::admit(const std::string& user, const Limits& limits,
                                   std::int64_t now_unix_ms) {
  if (auto refusal = check_tokens(user, limits, now_unix_ms)) return refusal;
  if (!limits.requests_per_minute) return std::nullopt;

  Account& counts = account(user, now_unix_ms);
  auto& admitted = counts.admitted_unix_ms;
  if (counts.requests() >= *limits.requests_per_minute) {
    std::int64_t oldest = admitted.empty() ? now_unix_ms : admitted.front();
    if (counts.peer_usage.requests > 0) oldest = std::min(oldest, counts.peer_usage.oldest_unix_ms);
    return Error{
        .code = ErrorCode::rate_limit,
        .message = fmt::format("You have sent your {} requests for this minute. Slow down, "
                               "or ask the operator to raise limits.requests_per_minute.",
                               *limits.requests_per_minute),
        .retry_after = Duration(std::max<std::int64_t>(oldest + minute_ms - now_unix_ms, 1))};
  }
  admitted.push_back(now_unix_ms);
  return std::nullopt;
}

void Quotas::refund(const std::string& user, std::int64_t admitted_unix_ms) {
  auto& admitted = accounts_[user].admitted_unix_ms;
  const auto found = std::ranges::equal_range(admitted, admitted_unix_ms);
  if (!found.empty()) admitted.erase(found.begin());
}

void Quotas::charge(const std::string& user, Tokens tokens, std::int64_t now_unix_ms) {
  account(user, now_unix_ms).day.tokens += tokens;
  changed_.insert(user);
}

std::optional<Allowance> Quotas::requests(const std::string& user, const Limits& limits,
                                          std::int64_t now_unix_ms) {
  if (!limits.requests_per_minute) return std::nullopt;
  const Account& counts = account(user, now_unix_ms);
  const std::int64_t newest =
      std::max(counts.admitted_unix_ms.empty() ? 0 : counts.admitted_unix_ms.back(),
               counts.peer_usage.newest_unix_ms);
  return Allowance{
      .limit = *limits.requests_per_minute,
      .remaining = std::max<std::int64_t>(*limits.requests_per_minute - counts.requests(), 0),
      .reset = Duration(counts.requests() == 0 ? 0 : newest + minute_ms - now_unix_ms)};
}

std::optional<Allowance> Quotas::tokens(const std::string& user, const Limits& limits,
                                        std::int64_t now_unix_ms) {
  if (!limits.tokens_per_day) return std::nullopt;
  const Account& counts = account(user, now_unix_ms);
  const Tokens used = counts.day.tokens + counts.peer_usage.day.tokens;
  return Allowance{.limit = *limits.tokens_per_day,
                   .remaining = std::max<Tokens>(*limits.tokens_per_day - used, 0),
                   .reset = Duration(day_ms - (now_unix_ms % day_ms))};
}

std::vector<std::pair<std::string, DayUsage>> Quotas::take_changes() {
  std::vector<std::pair<std::string, DayUsage>> changes;
  for (const std::string& user : std::exchange(changed_, {})) {
    changes.emplace_back(user, accounts_[user].day);
  }
  return changes;
}

}  // namespace tazuna
