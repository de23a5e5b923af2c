// What of a turn's transcript reaches its client, and what follows when a guard objects.

#include <fmt/core.h>

#include <algorithm>

#include "base/util/text.hpp"
#include "base/wire/json_strings.hpp"
#include "core/guard/stop.hpp"
#include "core/turn/turn.hpp"
#include "formats/reasoning/control_tokens.hpp"

namespace tazuna {

// After each event, so that a blocked match stops the engine even while no client reads.
void Turn::pass_output() {
  if (state_ == State::failed || legs_.back().end == LegEnd::blocked) return;
  const std::string_view thought = transcript_.thought;
  const std::string_view text = transcript_.answer;
  if (plan_.shows_thought) {
    output_.pass_thought(capabilities_.trims_thought ? trim_end(thought) : thought,
                         progress_.answering && !thinks_late_);
  }
  if (state_ <= State::in_leg && !output_.blocked()) {
    output_.pass_answer(text.substr(0, text.size() - held_for_stop(text, stops_)), false);
  }
  if (!output_.blocked()) return;
  transcript_.calls.clear();
  answer(LegEnd::blocked, Finish::content_filter);
}

Output Turn::take_output(std::size_t max_bytes) {
  const bool is_checked = state_ == State::answered && legs_.back().end != LegEnd::blocked;
  if (!transcript_.document.empty()) return {.answer = std::exchange(transcript_.document, {})};
  return output_.take(max_bytes, is_checked || !holds_answer(), transcript_, is_checked);
}

// The answer is whole.
void Turn::conclude(LegEnd end, Finish finish) {
  thinks_late_ = false;
  pass_output();
  if (over()) return;

  const bool was_cut = finish == Finish::length || finish == Finish::content_filter;
  std::vector<TextCall> text_calls = output_.text_calls(transcript_.answer, plan_.guards);
  const bool has_markup =
      std::ranges::any_of(text_calls, [](const TextCall& it) { return it.markup.has_value(); });
  auto objection = check_calls(text_calls);
  if (was_cut && (objection || has_markup)) {
    output_.drop_text_calls(transcript_.answer);
    if (trim(transcript_.answer).empty()) {
      give_up(end, limit_leaves_nothing());
      return;
    }
    objection.reset();
  } else if (!objection && has_markup) {
    take_calls_from_text(std::move(text_calls));
    finish = Finish::tool_calls;
  }

  if (!objection) output_.pass_answer(transcript_.answer, true);
  const bool must_fit =
      finish == Finish::stop || (finish == Finish::tool_calls && Json::parse(transcript_.answer));
  if (!objection && has_output_format_ && must_fit && !output_.blocked()) {
    objection = constraint_ ? check_constrained_answer(*constraint_, restore(transcript_.answer))
                            : check_json_answer(plan_.guards, schema_, transcript_.answer,
                                                output_.answer());
  }
  if (objection) {
    reject(*objection);
    return;
  }
  if (output_.blocked()) return;
  transcript_.answer_tokens += std::exchange(call_tokens_, 0);
  answer(end, finish);
  if (plan_.guards.rules.judge && !transcript_.answer.empty()) enter(State::needs_judge);
}

// The arguments are checked as the client will get them, with their control tokens restored.
std::optional<Objection> Turn::check_calls(std::vector<TextCall>& text_calls) {
  const auto object_to = [&](ToolCall& call) {
    call.arguments =
        change_strings(call.arguments, [](std::string_view it) { return restore(it); });
    return check_call(plan_.guards, call);
  };
  for (ToolCall& call : transcript_.calls) {
    if (auto objection = object_to(call)) return objection;
  }
  for (TextCall& written : text_calls) {
    if (auto objection = object_to(written.call)) return objection;
  }
  return std::nullopt;
}

// An engine lets a model's markup through when it has no parser for it. What stands before the
// first call may have been sent, so only the text after that is tidied.
void Turn::take_calls_from_text(std::vector<TextCall> text_calls) {
  std::erase_if(text_calls, [](const TextCall& it) { return !it.markup; });
  std::string& text = transcript_.answer;
  const std::size_t start = text_calls.front().markup->start;
  std::string rest;
  std::size_t copied = start;
  for (TextCall& written : text_calls) {
    rest += Span{copied, written.markup->start}.of(text);
    copied = written.markup->end;
    if (!takes_one_call_ || transcript_.calls.empty()) {
      transcript_.calls.push_back(std::move(written.call));
    }
  }
  rest.append(text, copied);
  text.resize(start);
  text += trim(rest);
  std::erase_if(transcript_.logprobs, [&](const Logprob& it) { return it.end > start; });
}

void Turn::on_judgement(const Judgement& judgement) {
  if (state_ != State::needs_judge) return;
  if (judgement.accepts) {
    enter(State::answered);
  } else {
    finish_ = Finish::stop;
    reject(judges_objection(*plan_.guards.rules.judge, judgement.reason));
  }
}

// The model goes on from the last text that was sent, or else from its thought.
void Turn::reject(const Objection& objection) {
  transcript_.calls.clear();
  stop_string_.clear();
  if (output_.has_sent_answer()) {
    output_.drop_text_calls(transcript_.answer);
    std::erase_if(transcript_.logprobs,
                  [&](const Logprob& it) { return it.end > transcript_.answer.size(); });
  } else {
    drop_answer();
  }
  progress_.correction = defuse(objection.correction, Defuse::all);
  const LegEnd end = objection.is_malformed ? LegEnd::malformed : LegEnd::rejected;
  error_ = {objection.is_malformed ? ErrorCode::no_answer : ErrorCode::output_rejected,
            fmt::format("The model wrote {}, and did not put it right. {}, or try again.",
                        objection.cause,
                        objection.is_malformed ? "Simplify the schema" : "Rephrase the request")};
  error_.is_final = true;
  if (++rejections_ == max_rejections) {
    give_up(end, error_);
  } else {
    go_on(end);
  }
}

}  // namespace tazuna
