#include "base/chat/ledger.hpp"

#include <algorithm>
#include <utility>

#include "base/wire/json_writer.hpp"

namespace tazuna {

bool Tally::has_leg_that_ended(LegEnd end) const {
  return std::ranges::find(legs, end, &LegRecord::end) != legs.end();
}

Tokens Tally::served_tokens() const {
  Tokens generated = 0;
  for (const LegRecord& leg : legs) {
    const bool is_free =
        leg.end == LegEnd::preempted || leg.end == LegEnd::failed || leg.end == LegEnd::trial;
    if (!is_free) generated += leg.tokens;
  }
  return prompt_tokens + std::max(generated, output_tokens() - already_charged_tokens);
}

Tokens Tally::new_thinking_tokens() const {
  return std::max<Tokens>(thinking_tokens - already_charged_tokens, 0);
}

Tokens Tally::new_answer_tokens() const {
  return std::clamp<Tokens>(output_tokens() - already_charged_tokens, 0, answer_tokens);
}

Tokens LedgerRow::generated_tokens() const {
  Tokens generated = tally.generated_tokens;
  for (const InternalRecord& call : internal) generated += call.generated_tokens;
  return generated;
}

std::string_view name_of(Status status) {
  return status_names.of(status);
}

std::string_view name_of(Finish finish) {
  switch (finish) {
    case Finish::stop: return "stop";
    case Finish::length: return "length";
    case Finish::tool_calls: return "tool_calls";
    case Finish::content_filter: return "content_filter";
  }
  std::unreachable();
}

std::string_view name_of(ThoughtEnd end) {
  return thought_end_names.of(end);
}

std::string_view name_of(LegEnd end) {
  switch (end) {
    case LegEnd::finished: return "finished";
    case LegEnd::cut: return "cut";
    case LegEnd::ceiling: return "ceiling";
    case LegEnd::busy: return "busy";
    case LegEnd::loop: return "loop";
    case LegEnd::answer_limit: return "answer_limit";
    case LegEnd::no_answer: return "no_answer";
    case LegEnd::malformed: return "malformed";
    case LegEnd::rejected: return "rejected";
    case LegEnd::blocked: return "blocked";
    case LegEnd::context_full: return "context_full";
    case LegEnd::preempted: return "preempted";
    case LegEnd::refused: return "refused";
    case LegEnd::failed: return "failed";
    case LegEnd::cancelled: return "cancelled";
    case LegEnd::paused: return "paused";
    case LegEnd::trial: return "trial";
  }
  std::unreachable();
}

std::string to_json(const std::vector<LegRecord>& legs) {
  JsonArray array;
  for (const LegRecord& leg : legs) {
    array.raw(JsonObject()
                  .text("engine", leg.engine)
                  .text("end", name_of(leg.end))
                  .number("tokens", leg.tokens)
                  .number("start_ms", leg.start.count())
                  .number("took_ms", leg.took.count())
                  .close());
  }
  return array.close();
}

std::string to_json(const std::vector<InternalRecord>& internal) {
  JsonArray array;
  for (const InternalRecord& call : internal) {
    array.raw(JsonObject()
                  .text("purpose", call.purpose)
                  .text("model", call.model)
                  .text("outcome", call.outcome)
                  .number("tokens", call.tokens)
                  .number("start_ms", call.start.count())
                  .number("took_ms", call.took.count())
                  .close());
  }
  return array.close();
}

std::string to_json(const std::vector<std::string>& names) {
  JsonArray array;
  for (const std::string& name : names) array.raw(json_string(name));
  return array.close();
}

std::string to_json(const std::optional<Intent>& intent) {
  if (!intent) return "null";
  JsonObject json;
  json.text("task", intent->source == IntentSource::unread ? "unread" : task_names.of(intent->task))
      .boolean("web", intent->asks_for_web)
      .text("by", intent_source_names.of(intent->source));
  if (intent->web_source != WebSource::rules) {
    json.text("web_by", web_source_names.of(intent->web_source));
  }
  if (intent->may_want_web) json.boolean("may_want_web", true);
  if (intent->may_need_thought) json.boolean("may_need_thought", true);
  return json.close();
}

std::string to_json(const Decisions& decisions) {
  JsonArray array;
  for (const auto& [about, choice, reason] : decisions) {
    array.raw(
        JsonObject().text("about", about).text("choice", choice).text("reason", reason).close());
  }
  return array.close();
}

std::string to_json(const std::vector<Observed>& observed) {
  JsonArray array;
  for (const Observed& it : observed) {
    array.raw(JsonObject()
                  .text("guard", guard_names.of(it.guard))
                  .text("action", observed_action_names.of(it.action))
                  .text("rule", it.rule)
                  .text("part", observed_part_names.of(it.part))
                  .number("count", it.count)
                  .close());
  }
  return array.close();
}

}  // namespace tazuna
