#include "core/schedule/quotas.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/util/account.hpp"

namespace tazuna {
namespace {

constexpr std::int64_t minute_ms = Duration(std::chrono::minutes(1)).count();

Tokens remaining(const TokenQuota& quota) {
  return std::max<Tokens>(*quota.limit - quota.used, 0);
}

}  // namespace

std::vector<std::string> accounts_with_quota(const std::string& account, const Limits& limits) {
  std::vector<std::string> accounts;
  if (limits.tokens_per_day || limits.tokens_per_month) accounts.push_back(account);
  if (limits.team && (limits.team->tokens_per_day || limits.team->tokens_per_month)) {
    accounts.push_back(account_of_team(limits.team->name));
  }
  return accounts;
}

void Quotas::set_timezone(TimeZone zone) {
  zone_ = std::move(zone);
  day_ = {};
}

const Quotas::Day& Quotas::day_at(std::int64_t now_unix_ms) {
  if (now_unix_ms < day_.start_unix_ms || now_unix_ms >= day_.end_unix_ms) {
    const Date date = zone_.date_at(now_unix_ms);
    day_ = {.date = date,
            .start_unix_ms = zone_.start_of(date),
            .end_unix_ms = zone_.start_of(date + std::chrono::days(1)),
            .month_end_unix_ms = zone_.start_of(first_of_next_month(date))};
  }
  return day_;
}

Quotas::Account& Quotas::account_at(const std::string& account, std::int64_t now_unix_ms) {
  Account& found = accounts_[account];
  auto& admitted = found.admitted_unix_ms;
  while (!admitted.empty() && admitted.front() + minute_ms <= now_unix_ms) admitted.pop_front();
  // The system's clock can be set back.
  while (!admitted.empty() && admitted.back() > now_unix_ms) admitted.pop_back();
  if (found.peer_requests.newest_unix_ms + minute_ms <= now_unix_ms) found.peer_requests = {};
  return found;
}

Quotas::Served& Quotas::served(const std::string& account, Date day) {
  auto& days = accounts_[account].days;
  days.erase(days.begin(), days.lower_bound(day - max_kept_days));
  return days[day];
}

std::vector<TokenQuota> Quotas::token_quotas(const std::string& account, const Limits& limits,
                                             std::int64_t now_unix_ms) {
  const Day& now = day_at(now_unix_ms);
  std::vector<TokenQuota> quotas;
  const auto add = [&](const std::string& whose, const auto& its_limits, bool is_of_team) {
    TokenQuota day{is_of_team, false, its_limits.tokens_per_day, 0, now.end_unix_ms};
    TokenQuota month{is_of_team, true, its_limits.tokens_per_month, 0, now.month_end_unix_ms};
    for (const auto& [date, tokens] : accounts_[whose].days) {
      if (date == now.date) day.used += tokens.here + tokens.by_peers;
      if (first_of_month(date) == first_of_month(now.date)) {
        month.used += tokens.here + tokens.by_peers;
      }
    }
    quotas.insert(quotas.end(), {day, month});
  };
  add(account, limits, false);
  if (limits.team) add(account_of_team(limits.team->name), *limits.team, true);
  return quotas;
}

std::optional<TokenQuota> Quotas::tightest_quota(const std::string& account, const Limits& limits,
                                                 std::int64_t now_unix_ms) {
  if (accounts_with_quota(account, limits).empty()) return std::nullopt;
  std::vector<TokenQuota> quotas = token_quotas(account, limits, now_unix_ms);
  std::erase_if(quotas, [](const TokenQuota& it) { return !it.limit; });
  return std::ranges::min(
      quotas, {}, [](const TokenQuota& it) { return std::pair(remaining(it), -it.reset_unix_ms); });
}

std::optional<Error> Quotas::check_tokens(const std::string& account, const Limits& limits,
                                          std::int64_t now_unix_ms) {
  const auto quota = tightest_quota(account, limits, now_unix_ms);
  if (!quota || !quota->is_used_up()) return std::nullopt;
  return Error{
      .code = ErrorCode::token_limit,
      .message = fmt::format(
          "Your {}{} tokens for {} are used up. Wait until 00:00 {}{}, or ask the "
          "operator to raise {}limits.{}.",
          quota->is_of_team ? "team's " : "", *quota->limit,
          quota->is_monthly ? "this month" : "today", zone_.name(),
          quota->is_monthly ? " on the 1st" : "",
          quota->is_of_team ? fmt::format("teams.{}.", limits.team->name) : "", quota->key()),
      .retry_after = Duration(quota->reset_unix_ms - now_unix_ms)};
}

void Quotas::raise_peer_tokens(const DayUsage& usage) {
  Tokens& known = served(usage.account, usage.day).by_peers;
  known = std::max(known, usage.tokens);
}

std::optional<Error> Quotas::admit(const std::string& account, const Limits& limits,
                                   std::int64_t now_unix_ms) {
  if (auto refusal = check_tokens(account, limits, now_unix_ms)) return refusal;
  if (!limits.requests_per_minute) return std::nullopt;

  Account& counts = account_at(account, now_unix_ms);
  auto& admitted = counts.admitted_unix_ms;
  if (counts.requests() >= *limits.requests_per_minute) {
    std::int64_t oldest = admitted.empty() ? now_unix_ms : admitted.front();
    if (counts.peer_requests.count > 0) {
      oldest = std::min(oldest, counts.peer_requests.oldest_unix_ms);
    }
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

void Quotas::refund(const std::string& account, std::int64_t admitted_unix_ms) {
  auto& admitted = accounts_[account].admitted_unix_ms;
  const auto found = std::ranges::equal_range(admitted, admitted_unix_ms);
  if (!found.empty()) admitted.erase(found.begin());
}

void Quotas::charge(const std::string& account, const Limits& limits, Tokens tokens,
                    std::int64_t now_unix_ms) {
  const auto add_to = [&, day = today(now_unix_ms)](const std::string& whose) {
    served(whose, day).here += tokens;
    changed_.emplace(whose, day);
  };
  add_to(account);
  if (limits.team) add_to(account_of_team(limits.team->name));
}

std::optional<Allowance> Quotas::requests(const std::string& account, const Limits& limits,
                                          std::int64_t now_unix_ms) {
  if (!limits.requests_per_minute) return std::nullopt;
  const Account& counts = account_at(account, now_unix_ms);
  const std::int64_t newest =
      std::max(counts.admitted_unix_ms.empty() ? 0 : counts.admitted_unix_ms.back(),
               counts.peer_requests.newest_unix_ms);
  return Allowance{
      .limit = *limits.requests_per_minute,
      .remaining = std::max<std::int64_t>(*limits.requests_per_minute - counts.requests(), 0),
      .reset = Duration(counts.requests() == 0 ? 0 : newest + minute_ms - now_unix_ms)};
}

std::optional<Allowance> Quotas::tokens(const std::string& account, const Limits& limits,
                                        std::int64_t now_unix_ms) {
  return tightest_quota(account, limits, now_unix_ms).transform([&](const TokenQuota& it) {
    return Allowance{*it.limit, remaining(it), Duration(it.reset_unix_ms - now_unix_ms)};
  });
}

std::vector<DayUsage> Quotas::take_changes() {
  std::vector<DayUsage> changes;
  for (const auto& [account, day] : std::exchange(changed_, {})) {
    changes.push_back({account, day, served(account, day).here});
  }
  return changes;
}

}  // namespace tazuna
