#include "formats/engine/stream_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/util/text.hpp"
#include "formats/engine/engine_error.hpp"

namespace tazuna {
namespace {

using Start = Expectation::Start;
using Halt = Expectation::Halt;
using Place = ThoughtSplitter::Place;

// Ollama stops after 30, some of which its parser may hold back.
constexpr int min_repeats_of_loop = 24;

Place first_place(Start start) {
  if (start == Start::open_thought) return Place::in_thought;
  return start == Start::mid_answer ? Place::in_answer : Place::before_text;
}

Ending broken(std::string_view how) {
  return Ending::failure(
      {ErrorCode::engine_failed,
       fmt::format("The engine {}. Send the request again; the engine's log has the cause.", how)},
      FailureCause::unknown);
}

// Only a finish reason means success: a 200, [DONE] and a clean end all occur on failure too.
Ending ending_of_reason(std::string_view reason) {
  if (reason.empty()) return broken("broke off its reply");
  if (reason == "abort" || reason == "error") return broken("aborted the request");
  if (reason == "repetition") return {.kind = Ending::Kind::repetition};
  if (reason == "length") return {.kind = Ending::Kind::engine_limit};
  return {.kind = reason == "content_filter" ? Ending::Kind::filtered : Ending::Kind::finished};
}

// Some engines give parallel calls one index, and others repeat a call's name in each fragment.
bool begins_another(const CallFragment& fragment, const ToolCall& call, std::string_view call_id) {
  if (fragment.name.empty() || call.name.empty()) return false;
  if (fragment.name != call.name) return true;
  const bool has_other_id = !fragment.id.empty() && fragment.id != call_id;
  if (has_other_id && fragment.arguments.empty() && call.arguments.empty()) return true;
  return (has_other_id || trim_start(fragment.arguments).starts_with('{')) &&
         trim_end(call.arguments).ends_with('}') && Json::parse(call.arguments);
}

// Takes off the text's start what it repeats of `overlap`, and leaves there what may yet come.
void skip_overlap(std::string& text, std::string& overlap) {
  const auto repeated = std::ranges::mismatch(text, overlap).in1 - text.begin();
  text.erase(text.begin(), text.begin() + repeated);
  overlap.erase(overlap.begin(), text.empty() ? overlap.begin() + repeated : overlap.end());
}

}  // namespace

StreamReader::StreamReader(ChunkFormat chunks, const ReasoningFormat& format,
                           Expectation expectation)
    : chunks_(chunks),
      format_(format),
      expectation_(std::move(expectation)),
      sse_(chunks.is_json_lines),
      splitter_(format, first_place(expectation_.start)) {}

bool StreamReader::feed(std::string_view bytes) {
  sse_.feed(bytes);
  bool done = false;
  while (!done) {
    auto data = sse_.next();
    if (!data) break;
    done = trim(*data) == "[DONE]";
    if (!done) read_event(*std::move(data));
    overthought_ = second_thought_is_too_long();
    done = done || halted_ || overthought_ || garbage_ || error_frame_.given();
  }
  if (!done && sse_.overflowed())
    garbage_ = unreadable_output("more text in one piece than the gateway takes");
  if (done || garbage_) finish();
  return !over_;
}

void StreamReader::feed_whole(std::string body) {
  read_event(std::move(body));
  finish();
}

void StreamReader::finish() {
  if (std::exchange(over_, true)) return;
  // A limit can fall inside a marker. The next leg must write all of that again, or it would be
  // missed.
  const bool is_in_marker = finish_reason_ == "length" && splitter_.place() != Place::before_text;
  if (!is_in_marker) emit(splitter_.flush(), false);
  const bool mislabelled = expectation_.labels_may_lie && !saw_answer_ && !saw_inline_thought_;
  if (mislabelled && finish_reason_ == "stop") {
    Delta text = std::exchange(second_thought_, {});
    deltas_.push_back({.answer = std::move(text.thought), .answer_tokens = text.thought_tokens});
  }
}

void StreamReader::read_event(std::string data) {
  const Json event = Json::parse_or_absent(std::move(data));
  if (!event.is(Json::Kind::object)) {
    garbage_ = broken("sent an event that is not a JSON object");
    return;
  }
  if (event["error"].given() || event["object"].text() == "error") {
    error_frame_ = event;
    return;
  }

  Chunk chunk = chunks_.read(event);
  meter_.observe(chunk);
  std::ranges::move(chunk.logprobs, std::back_inserter(logprobs_));
  const std::string_view labelled = labelled_thought(chunk.thought);
  ThoughtSplitter::Split split = splitter_.feed(chunk.content);
  saw_inline_thought_ = saw_inline_thought_ || !split.thought.empty();
  (expectation_.start == Start::mid_answer ? split.answer : split.thought).insert(0, labelled);
  read_calls(chunk.call_fragments);
  // A chunk's text is taken to follow the marker, unless that is its last token.
  const std::vector<Json> ids = expectation_.close_id && !chunk.content.contains(format_.close)
                                    ? event["choices"].first()["token_ids"].children()
                                    : std::vector<Json>();
  const auto close = std::ranges::find(ids, expectation_.close_id, &Json::integer);
  if (ids.end() - close > 1) saw_dropped_close_ = true;
  emit(std::move(split), !chunk.call_fragments.empty());
  if (ids.end() - close == 1) saw_dropped_close_ = true;
  if (chunks_.stops_at_repeats && chunk.has_payload()) count_repeats(chunk);
  if (!chunk.finish_reason.empty()) {
    finish_reason_ = chunk.finish_reason;
    finished_inside_call_ = std::ranges::any_of(
        chunk.call_fragments,
        [](const CallFragment& fragment) { return !fragment.arguments.empty(); });
  }
}

void StreamReader::count_repeats(const Chunk& chunk) {
  const std::string_view text = trim(chunk.thought.empty() ? chunk.content : chunk.thought);
  repeats_ = text == last_text_ ? repeats_ + 1 : 0;
  last_text_ = text;
}

std::string_view StreamReader::labelled_thought(std::string_view text) {
  if (text.empty() || saw_thought_ || expectation_.start == Start::mid_answer) return text;
  // The engine has a parser after all, so its unlabelled text is answer.
  if (splitter_.place() == Place::in_thought)
    splitter_ = ThoughtSplitter(format_, Place::before_text);
  // Some parsers leave the marker in when it shares a chunk with the next token.
  return without_prefix(text, format_.open);
}

void StreamReader::read_calls(const std::vector<CallFragment>& fragments) {
  for (const CallFragment& fragment : fragments) {
    std::size_t position = calls_.size();
    const auto known =
        std::ranges::find_if(std::views::reverse(call_labels_), [&](const CallLabel& it) {
          return fragment.key.empty() ? fragment.name.empty() : it.key == fragment.key;
        });
    if (known != call_labels_.rend())
      position = static_cast<std::size_t>(call_labels_.rend() - known) - 1;
    if (position == calls_.size() || begins_another(fragment, calls_[position], known->id)) {
      position = calls_.size();
      call_labels_.push_back({std::string(fragment.key), std::string(fragment.id)});
      calls_.emplace_back();
    }
    ToolCall& call = calls_[position];
    if (call.name.empty()) call.name = fragment.name;
    call.arguments += fragment.arguments;
    call_bytes_ +=
        fragment.key.size() + fragment.id.size() + fragment.name.size() + fragment.arguments.size();
    if (calls_.size() > max_calls_per_turn || call_bytes_ > max_call_bytes) {
      garbage_ = unreadable_output(fmt::format("over {} tool calls, or over {} MiB of them",
                                               max_calls_per_turn, max_call_bytes >> 20));
      return;
    }
  }
}

void StreamReader::emit(ThoughtSplitter::Split split, bool calling) {
  saw_thought_ = saw_thought_ || !split.thought.empty();
  const bool halts = expectation_.halt == Halt::at_answer ||
                     (expectation_.halt == Halt::at_answer_without_thought && !produced());
  if (halts && splitter_.is_past_thought()) {
    halted_ = true;
    split.answer.clear();
  }
  skip_overlap(split.thought, expectation_.thought_overlap);
  skip_overlap(split.answer, expectation_.answer_overlap);
  if (split.thought.empty() && split.answer.empty() && !calling) return;

  saw_answer_ = saw_answer_ || !split.answer.empty() || calling;
  Delta delta{std::move(split.thought), std::move(split.answer), calling};
  meter_.charge(delta);
  delta.logprobs = std::exchange(logprobs_, {});
  if (expectation_.start == Start::closed_thought) {
    second_thought_.thought += std::exchange(delta.thought, {});
    second_thought_.thought_tokens += std::exchange(delta.thought_tokens, 0);
    if (delta.answer.empty() && !calling) return;
  }
  delta.follows_close = std::exchange(saw_dropped_close_, false);
  deltas_.push_back(std::move(delta));
}

// Once the engine has finished, there is nothing left to save by giving up its answer.
bool StreamReader::second_thought_is_too_long() const {
  const bool may_be_answer = expectation_.labels_may_lie && !saw_inline_thought_;
  const Tokens limit =
      may_be_answer ? max_second_thought_tokens : expectation_.second_thought_limit;
  return second_thought_.thought_tokens > limit && !saw_finish();
}

Ending StreamReader::ending() const {
  Ending ending = garbage_ ? *garbage_ : ending_of_reason(finish_reason_);
  if (!garbage_ && !saw_finish() && repeats_ >= min_repeats_of_loop) {
    ending = {.kind = Ending::Kind::repetition};
  }
  if (overthought_) ending = {.kind = Ending::Kind::overthought};
  if (ending.kind == Ending::Kind::finished) ending.calls = calls_;
  meter_.settle(ending);
  ending.discarded_tokens = second_thought_.thought_tokens;
  return ending;
}

}  // namespace tazuna
