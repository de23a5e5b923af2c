#include "app/doctor/test_request.hpp"

#include <fmt/core.h>

#include "formats/engine/chunk.hpp"
#include "formats/engine/engine_error.hpp"

namespace tazuna {
namespace {

// An engine is left to stop by itself if it can be: a hang-up can leave Ollama stuck.
constexpr Tokens max_overrun_tokens = 256;
constexpr std::size_t max_test_bytes = std::size_t{4} << 20;

}  // namespace

TestRequest::TestRequest(const LegContext& context, const LegOrder& leg)
    : context_(context),
      leg_(leg_script(context, leg)),
      max_tokens_(leg.max_tokens.value_or(0) + max_overrun_tokens) {}

std::optional<HttpCall> TestRequest::next_call() {
  auto call = overran() ? std::nullopt : leg_->next_call();
  if (!call) return std::nullopt;
  if (!chat_path_.empty() && call->path == "/v1/chat/completions") call->path = chat_path_;
  events_.emplace(adapter_for(context_.kind).chunks.is_json_lines);
  refusal_.clear();
  return call;
}

void TestRequest::on_reply(const HttpReply& reply) {
  if (reply.status != 200) {
    const std::string words = scrub(message_of(Json::parse_or_absent(reply.body)), context_.engine);
    refusal_ = fmt::format("It replied with status {}{}{}", reply.status,
                           words.empty() ? "." : ": ", words);
  }
  leg_->on_reply(reply);
  collect();
}

bool TestRequest::on_stream(std::string_view bytes) {
  bytes_ += bytes.size();
  // The leg hides who told thought from answer, so the labels are read a second time.
  const auto read_chunk = adapter_for(context_.kind).chunks.read;
  events_->feed(bytes);
  while (auto data = events_->next()) {
    const Json event = Json::parse_or_absent(*std::move(data));
    if (!read_chunk(event).thought.empty()) seen_.labelled_thought = true;
  }
  const bool wants_more = leg_->on_stream(bytes);
  collect();
  return wants_more && !overran();
}

void TestRequest::on_stream_end() {
  leg_->on_stream_end();
  collect();
}

void TestRequest::collect() {
  for (const Delta& delta : leg_->take_deltas()) {
    seen_.thought += delta.thought;
    seen_.answer += delta.answer;
    tokens_ += delta.tokens();
  }
}

bool TestRequest::overran() const {
  return tokens_ > max_tokens_ || bytes_ > max_test_bytes;
}

TestResult TestRequest::result(const std::optional<Error>& fault) const {
  using Kind = Ending::Kind;
  TestResult result = seen_;
  Ending ending = leg_->take_ending();
  result.calls = std::move(ending.calls);
  // A slow engine is not a broken one, so what it wrote in time is judged.
  const bool was_late = fault && fault->code == ErrorCode::queue_timeout;
  if (overran() || ((was_late || ending.kind == Kind::too_long) && result.has_output())) {
    return result;
  }
  if (fault && ending.kind == Kind::failed) {
    result.failure = fault;
  } else if (!ending.error.message.empty()) {
    result.failure = std::move(ending.error);
    if (!refusal_.empty()) result.failure->message = refusal_;
  }
  return result;
}

}  // namespace tazuna
