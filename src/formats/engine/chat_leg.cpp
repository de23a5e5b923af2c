#include "formats/engine/chat_leg.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/chat/model_text.hpp"
#include "base/util/text.hpp"
#include "formats/engine/chat_body.hpp"
#include "formats/engine/engine_error.hpp"
#include "formats/reasoning/control_tokens.hpp"

namespace tazuna {

ChatLeg::ChatLeg(LegContext context, LegOrder leg)
    : context_(std::move(context)), leg_(std::move(leg)) {}

std::optional<HttpCall> ChatLeg::next_call() {
  if (auto error = unsupported()) {
    end({.kind = Ending::Kind::unsupported, .error = *std::move(error)});
  }
  if (ending_) return std::nullopt;
  reader_.reset();
  sent_max_tokens_ = false;
  if (prompt().route == Route::chat) defuse_order();
  return write_call();
}

// The client's prefill joins the answer here, with the rest of what the client wrote.
void ChatLeg::defuse_order() {
  const ControlTokens& tokens = format().control_tokens;
  leg_.thought = tokens.defuse_output(std::move(leg_.thought), Defuse::all);
  leg_.correction = tokens.defuse_output(std::move(leg_.correction), Defuse::all);
  if (!has_added_prefill_) leg_.answer.insert(0, tokens.defuse(prompt().prefill, Defuse::all));
  has_added_prefill_ = true;
  leg_.answer = tokens.defuse_output(std::move(leg_.answer), Defuse::boundaries);
}

std::optional<Error> ChatLeg::unsupported() const {
  const auto add_constraint = adapter_for(context_.kind).add_constraint;
  JsonObject unsent;
  if (!prompt().constraint || (add_constraint && add_constraint(unsent, *prompt().constraint))) {
    return std::nullopt;
  }
  return invalid_field(
      "structured_outputs",
      fmt::format("this model's engine cannot hold an answer to a {}; send a JSON schema instead",
                  prompt().constraint->kind));
}

void ChatLeg::expect(Expectation expectation) {
  expectation.second_thought_limit = leg_.second_thought_limit;
  reader_.emplace(adapter_for(context_.kind).chunks, format(), std::move(expectation));
  usage_.emplace_back();
}

HttpCall ChatLeg::generate(std::string path, JsonObject& body, Expectation expectation,
                           bool streamed) {
  expect(std::move(expectation));
  if (streamed) add_streaming(body);
  return {std::move(path), body.close(), streamed};
}

Expectation ChatLeg::usual_expectation() const {
  using Start = Expectation::Start;
  if (leg_.goal == Goal::start || leg_.goal == Goal::continue_thought) return {};
  return {.start = leg_.answer.empty() || leg_.answer_is_prefill_only ? Start::closed_thought
                                                                      : Start::mid_answer};
}

bool ChatLeg::prefills_answer() const {
  return leg_.goal == Goal::answer &&
         (!leg_.thought.empty() || leg_.has_empty_thought || !leg_.answer.empty());
}

Reply ChatLeg::possible_reply() const {
  return prompt().tools.empty() && !prompt().has_output_format() ? Reply::answer
                                                                 : Reply::answer_or_call;
}

// The gateway counts for itself. This is sent so that a default of the engine's does not cut
// sooner, and left out where it would hardly fit the context.
void ChatLeg::add_max_tokens(JsonObject& body) {
  sent_max_tokens_ =
      leg_.max_tokens && *leg_.max_tokens < context_.context_size.value_or(max_token_count) / 2;
  if (sent_max_tokens_) body.number("max_tokens", *leg_.max_tokens);
}

void ChatLeg::on_reply(const HttpReply& reply) {
  if (reply.status == 200) {
    reader_->feed_whole(reply.body);
    on_stream_end();
    return;
  }
  Ending ending =
      read_engine_error(reply.status, Json::parse_or_absent(reply.body), context_, may_quote());
  if (ending.kind == Ending::Kind::too_long && sent_max_tokens_) {
    leg_.max_tokens.reset();  // Some engines refuse a prompt that fits, if its limit does not.
  } else {
    end(std::move(ending));
  }
}

bool ChatLeg::on_stream(std::string_view bytes) {
  if (reader_->feed(bytes)) {
    collect();
    return true;
  }
  on_stream_end();
  return false;
}

void ChatLeg::on_stream_end() {
  reader_->finish();
  collect();
  if (reader_->error_frame().given()) {
    end(read_error_frame(reader_->error_frame(), context_, may_quote(), reader_->produced()));
  } else {
    on_output_end(*reader_);
  }
  if (ending_ && ending_->kind == Ending::Kind::engine_limit) name_the_limit(*ending_);
}

// Engines say "length" for every limit.
void ChatLeg::name_the_limit(Ending& cut) const {
  const CallUsage usage = reader_->usage();
  const Tokens generated = usage.generated_tokens;
  if (generated >= leg_.max_tokens.value_or(max_token_count)) {
    cut.kind = Ending::Kind::max_tokens;
  } else if (context_.context_size &&
             usage.prompt_tokens.value_or(0) + generated >= *context_.context_size) {
    cut.kind = Ending::Kind::too_long;
    cut.error = prompt_too_long(context_.context_size).error;
  }
}

void ChatLeg::on_output_end(const StreamReader& reader) {
  Ending ending = reader.ending();
  for (ToolCall& call : ending.calls) {
    if (call.arguments.empty()) {
      call.arguments = "{}";  // as some engines call a tool that takes none
    }
  }
  end(std::move(ending));
}

// An engine's error can repeat the prompt, and with it a hidden thought.
bool ChatLeg::may_quote() const {
  return leg_.thought.empty() &&
         std::ranges::none_of(context_.prompt.messages,
                              [](const Message& it) { return it.recalled.given(); });
}

void ChatLeg::collect() {
  usage_.back() = reader_->usage();
  std::vector<Delta> fresh = reader_->take_deltas();
  // A later call of this leg goes on from the thought.
  ModelText thought{std::move(leg_.thought_lead), std::move(leg_.thought)};
  for (const Delta& delta : fresh) thought.append(delta.thought);
  leg_.thought_lead = std::move(thought.lead);
  leg_.thought = std::move(thought.text);
  if (deltas_.empty()) deltas_.swap(fresh);
  std::ranges::move(fresh, std::back_inserter(deltas_));
}

std::vector<Delta> ChatLeg::take_deltas() {
  return std::exchange(deltas_, {});
}

}  // namespace tazuna
