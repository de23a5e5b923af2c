#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/chat/decision.hpp"
#include "base/chat/early_exit.hpp"
#include "base/chat/intent.hpp"
#include "base/chat/observed.hpp"
#include "base/chat/priority.hpp"
#include "base/chat/units.hpp"
#include "base/chat/waits.hpp"
#include "base/util/enum_names.hpp"

namespace tazuna {

enum class Status : std::uint8_t { ok, cancelled, rejected, blocked, failed };
enum class Finish : std::uint8_t { stop, length, tool_calls, content_filter };
enum class ThoughtEnd : std::uint8_t { none, natural, ceiling, busy, loop, unfinished, settled };
enum class CeilingReason : std::uint8_t { profile, context, client };

inline constexpr EnumNames<Status, 5> status_names = {
    {"ok", "cancelled", "rejected", "blocked", "failed"}};
inline constexpr EnumNames<ThoughtEnd, 7> thought_end_names = {
    {"none", "natural", "ceiling", "busy", "loop", "unfinished", "settled"}};
inline constexpr EnumNames<CeilingReason, 3> ceiling_reason_names = {
    {"profile", "context", "client"}};

// What a client is told of a kept history that other gateways share.
enum class HistoryWarning : std::uint8_t {
  stale,    // the model may not have seen all of it
  unsaved,  // another gateway may not have this exchange yet
};
inline constexpr EnumNames<HistoryWarning, 2> history_warning_names = {{"stale", "unsaved"}};

// As against a thought that the model ended, or never began.
constexpr bool is_closed_by_gateway(ThoughtEnd end) {
  return end != ThoughtEnd::none && end != ThoughtEnd::natural;
}

enum class LegEnd : std::uint8_t {
  finished,
  cut,           // by the engine's own limit
  ceiling,       // the thought reached it
  busy,          // the thought reached its grant while others waited
  loop,          // the thought repeated itself
  answer_limit,  // the answer reached it
  no_answer,     // the model stopped without one
  malformed,     // a tool call or a JSON answer did not parse, or broke its schema
  rejected,      // by a rule on tool calls, or by the judge
  blocked,       // by a pattern
  context_full,
  preempted,
  refused,
  failed,
  cancelled,
  paused,  // for a trial
  trial,   // the leg was a trial
};

struct LegRecord {
  std::string engine;
  LegEnd end = LegEnd::cancelled;
  Tokens tokens = 0;    // generated, whether kept or not
  Duration start = {};  // from the turn's arrival
  Duration took = {};
};

// A call to the intent model or the judge.
struct InternalRecord {
  std::string purpose;
  std::string model;
  std::string outcome = "cancelled";
  Tokens tokens = 0;
  Duration start = {};
  Duration took = {};
  Tokens generated_tokens = 0;  // the part of `tokens` that is not its prompt
};

// What a turn did and used. The client gets it at the end of the reply, and the ledger keeps it.
struct Tally {
  Tokens prompt_tokens = 0;
  Tokens thinking_tokens = 0;
  Tokens answer_tokens = 0;
  Tokens resumed_tokens = 0;  // of those two, what an earlier try of the request had left
  Tokens saved_tokens = 0;    // not generated again after a setback, those included
  Tokens first_grant = 0;
  Tokens ceiling = 0;
  int extensions = 0;
  ThoughtEnd thought_end = ThoughtEnd::none;
  std::vector<LegRecord> legs = {};
  std::vector<std::string> withheld_tools = {};
  int redactions = 0;
  std::optional<Duration> first_token = {};  // from the turn's arrival
  std::string stop_string = {};              // that ended the answer. The ledger does not keep it
  std::optional<CeilingReason> ceiling_reason = {};  // none, in a turn that does not think
  // What the turn cost its engines. A count is missing where no engine gave it.
  Tokens generated_tokens = 0;               // whether kept or not
  std::optional<Tokens> cached_tokens = {};  // of the first leg's prompt
  std::optional<Tokens> reread_tokens = {};  // of later legs' prompts, those that were not cached
  std::optional<HistoryWarning> history_warning = {};  // for the client only
  std::optional<EarlyExitOutcome> early_exit = {};     // if the turn had a trial
  // Of `resumed_tokens`, those that are in an earlier row of the ledger.
  Tokens already_charged_tokens = 0;
  std::optional<Tokens> context_size = {};  // on the engine of its last leg
  bool is_estimated = false;                // an engine wrote for it, and sent no counts

  bool has_leg_that_ended(LegEnd end) const;
  Tokens output_tokens() const { return thinking_tokens + answer_tokens; }

  // What counts against the user's day: all that was generated, less what an earlier try has paid
  // for, and less trials and what a preemption or a failure threw away.
  Tokens served_tokens() const;
  // Less what an earlier try has been counted for.
  Tokens new_thinking_tokens() const;
  Tokens new_answer_tokens() const;
};

struct TurnText {
  std::string request;
  std::string thought = {};
  std::string answer = {};
};

struct LedgerRow {
  std::string id;
  std::int64_t arrived_unix_ms = 0;
  std::string user;
  std::string profile;
  std::string path = {};
  std::string client = {};
  std::string trace_id = {};
  std::string model = {};
  Priority priority = Priority::normal;
  Status status = Status::failed;
  std::string error = {};  // its code
  std::string thinking_reason = {};
  Duration waited = {};
  Duration took = {};
  std::optional<Intent> intent = {};
  Tally tally = {};
  std::vector<InternalRecord> internal = {};
  Decisions decisions = {};
  std::optional<TurnText> text = {};  // only if the operator asked for it
  std::string end_user = {};
  std::string team = {};
  std::string error_message = {};  // as the client got it, so it may quote the request
  std::vector<Wait> waits = {};
  std::vector<Observed> observed = {};

  // A stored row has none of these.
  bool was_planned = false;  // else it was refused before it could wait
  Tokens thinking_max = 0;   // its profile's
  std::optional<Finish> finish = {};
  std::string requested_model = {};
  std::string span_id = {};
  std::string parent_span_id = {};

  // With what the intent model and the judge generated for the turn.
  Tokens generated_tokens() const;
};

std::string_view name_of(Status status);
std::string_view name_of(Finish finish);
std::string_view name_of(ThoughtEnd end);
std::string_view name_of(LegEnd end);

std::string to_json(const std::vector<LegRecord>& legs);
std::string to_json(const std::vector<InternalRecord>& internal);
std::string to_json(const std::vector<std::string>& names);
std::string to_json(const std::optional<Intent>& intent);
std::string to_json(const Decisions& decisions);
std::string to_json(const std::vector<Observed>& observed);

}  // namespace tazuna
