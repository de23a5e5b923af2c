#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/chat/error.hpp"
#include "formats/config/settings.hpp"

namespace tazuna {

// Where an account stands against one limit.
struct Allowance {
  std::int64_t limit = 0;
  std::int64_t remaining = 0;
  Duration reset = {};  // until all of it is back
};

// The tokens that an account was served on one day.
struct DayUsage {
  std::string account;
  Date day = {};
  Tokens tokens = 0;
};

// The requests that other gateways admitted for an account, in the minute before this was read.
struct PeerRequests {
  std::int64_t count = 0;
  std::int64_t oldest_unix_ms = 0;
  std::int64_t newest_unix_ms = 0;
};

// An account's tokens in the present day or month, for a limit that it may or may not have.
struct TokenQuota {
  bool is_of_team = false;
  bool is_monthly = false;
  std::optional<Tokens> limit = {};
  Tokens used = 0;
  std::int64_t reset_unix_ms = 0;

  std::string_view key() const { return is_monthly ? "tokens_per_month" : "tokens_per_day"; }
  bool is_used_up() const { return limit && used >= *limit; }
};

// The account itself and its team's, where they have a limit on tokens.
std::vector<std::string> accounts_with_quota(const std::string& account, const Limits& limits);

// Each account's requests in the last minute, and its tokens in this day and month.
class Quotas {
 public:
  void set_timezone(TimeZone zone);
  Date today(std::int64_t now_unix_ms) { return day_at(now_unix_ms).date; }

  // Counts the request, unless a limit is used up.
  std::optional<Error> admit(const std::string& account, const Limits& limits,
                             std::int64_t now_unix_ms);
  // The refusal, if its own tokens or its team's are used up.
  std::optional<Error> check_tokens(const std::string& account, const Limits& limits,
                                    std::int64_t now_unix_ms);
  // For a request that was admitted then, and not served after all.
  void refund(const std::string& account, std::int64_t admitted_unix_ms);
  // To the account and to its team.
  void charge(const std::string& account, const Limits& limits, Tokens tokens,
              std::int64_t now_unix_ms);

  // The day's and the month's, and then those of its team.
  std::vector<TokenQuota> token_quotas(const std::string& account, const Limits& limits,
                                       std::int64_t now_unix_ms);
  // Of those, the one with the least left, and of two the one that lasts longer.
  std::optional<TokenQuota> tightest_quota(const std::string& account, const Limits& limits,
                                           std::int64_t now_unix_ms);
  // Nothing, where the account has no such limit.
  std::optional<Allowance> requests(const std::string& account, const Limits& limits,
                                    std::int64_t now_unix_ms);
  std::optional<Allowance> tokens(const std::string& account, const Limits& limits,
                                  std::int64_t now_unix_ms);

  // What other gateways, and this one's earlier runs, have counted.
  void set_peer_requests(const std::string& account, const PeerRequests& requests) {
    accounts_[account].peer_requests = requests;
  }
  void raise_peer_tokens(const DayUsage& usage);

  // After a write that failed.
  void mark_changed(const DayUsage& usage) { changed_.emplace(usage.account, usage.day); }
  // This gateway's own count for each day that changed since this was last asked.
  std::vector<DayUsage> take_changes();

 private:
  struct Day {
    Date date = {};
    std::int64_t start_unix_ms = 0;
    std::int64_t end_unix_ms = 0;
    std::int64_t month_end_unix_ms = 0;
  };
  struct Served {
    Tokens here = 0;
    Tokens by_peers = 0;
  };
  struct Account {
    std::deque<std::int64_t> admitted_unix_ms;  // no more than requests_per_minute
    PeerRequests peer_requests;
    std::map<Date, Served> days;  // no more than max_kept_days

    std::int64_t requests() const { return std::ssize(admitted_unix_ms) + peer_requests.count; }
  };

  const Day& day_at(std::int64_t now_unix_ms);
  // With the requests that have run out by now taken off.
  Account& account_at(const std::string& account, std::int64_t now_unix_ms);
  Served& served(const std::string& account, Date day);

  TimeZone zone_;
  Day day_;  // the latest that was asked for
  ByName<Account> accounts_;
  std::set<std::pair<std::string, Date>> changed_;
};

// A month, and a day to spare for a change of `timezone`.
inline constexpr std::chrono::days max_kept_days{33};

}  // namespace tazuna
