#include <fmt/core.h>

#include "base/util/text.hpp"
#include "base/wire/json_writer.hpp"
#include "formats/dialect/anthropic.hpp"

namespace tazuna::anthropic {
namespace {

std::string_view error_type(int status) {
  switch (status) {
    case 401: return "authentication_error";
    case 403: return "permission_error";
    case 404: return "not_found_error";
    case 413: return "request_too_large";
    case 429: return "rate_limit_error";
    case 504: return "timeout_error";
    default: return status < 500 ? "invalid_request_error" : "api_error";
  }
}

// In this dialect `input_tokens` leaves the cached ones out, and clients add the two.
std::string usage_json(const Tally& tally) {
  JsonObject usage;
  usage.number("input_tokens", tally.prompt_tokens - tally.cached_tokens.value_or(0))
      .number("output_tokens", tally.output_tokens())
      .raw("output_tokens_details",
           JsonObject().number("thinking_tokens", tally.thinking_tokens).close());
  if (tally.cached_tokens) usage.number("cache_read_input_tokens", *tally.cached_tokens);
  return usage.close();
}

JsonObject& add_stop(JsonObject& object, Finish finish, const Tally& tally) {
  std::string_view reason = tally.stop_string.empty() ? "end_turn" : "stop_sequence";
  if (finish == Finish::length) reason = "max_tokens";
  if (finish == Finish::tool_calls) reason = "tool_use";
  if (finish == Finish::content_filter) reason = "refusal";
  return object.text("stop_reason", reason)
      .raw("stop_sequence", reason == "stop_sequence" ? json_string(tally.stop_string) : "null");
}

std::string text_block(std::string_view text) {
  return JsonObject().text("type", "text").text("text", text).close();
}

std::string thinking_block(std::string_view thought, std::string_view signature) {
  return JsonObject()
      .text("type", "thinking")
      .text("thinking", thought)
      .text("signature", signature)
      .close();
}

class MessageWriter final : public ReplyWriter {
 public:
  using ReplyWriter::ReplyWriter;

  std::string whole(const Output& output, Finish finish, const Tally& tally) override {
    JsonArray blocks;
    if (!output.thought.empty()) blocks.raw(thinking_block(output.thought, signature()));
    if (!output.answer.empty()) blocks.raw(text_block(output.answer));
    for (std::size_t i = 0; i < output.calls.size(); ++i) {
      blocks.raw(call_block(output.calls[i], i, output.calls[i].arguments));
    }
    JsonObject body = message(blocks.close(), tally);
    return add_stop(body, finish, tally).raw("tazuna", summary_json(tally)).close();
  }

  std::string begin(const Tally& so_far) override {
    JsonObject empty = message("[]", {.prompt_tokens = so_far.prompt_tokens});
    empty.raw("stop_reason", "null").raw("stop_sequence", "null");
    return named_event("message_start", JsonObject().raw("message", empty.close()).close());
  }

  std::string events(const Output& output) override {
    std::string out;
    if (!output.thought.empty()) {
      if (open_ != Block::thinking) out += open(Block::thinking, thinking_block("", ""));
      out += delta("thinking_delta", "thinking", output.thought);
    }
    if (!output.answer.empty()) {
      if (open_ != Block::text) out += open(Block::text, text_block(""));
      out += delta("text_delta", "text", output.answer);
    }
    for (std::size_t i = 0; i < output.calls.size(); ++i) {
      out += open(Block::call, call_block(output.calls[i], i, "{}"));
      out += delta("input_json_delta", "partial_json", output.calls[i].arguments);
    }
    return out;
  }

  std::string keep_alive() override {
    return std::string(keep_alive_comment) + named_event("ping", "{}");
  }

  std::string end(Finish finish, const Tally& tally) override {
    JsonObject stop;
    JsonObject last;
    last.raw("delta", add_stop(stop, finish, tally).close())
        .raw("usage", usage_json(tally))
        .raw("tazuna", summary_json(tally));
    return close() + named_event("message_delta", last.close()) + named_event("message_stop", "{}");
  }

  std::string fail(const Error& error, const Tally& /*tally*/) override {
    return fmt::format("event: error\ndata: {}\n\n", error_body(error));
  }

 private:
  enum class Block : std::uint8_t { none, thinking, text, call };

  // Clients keep only a thought that has one. It is never checked.
  const std::string& signature() const { return head.turn_id; }

  JsonObject message(std::string_view content, const Tally& tally) const {
    JsonObject object;
    object.text("id", "msg_" + head.turn_id)
        .text("type", "message")
        .text("role", "assistant")
        .text("model", head.model)
        .raw("content", content)
        .raw("usage", usage_json(tally));
    return object;
  }

  std::string call_block(const ToolCall& call, std::size_t index, std::string_view input) const {
    return JsonObject()
        .text("type", "tool_use")
        .text("id", call_id(head.turn_id, index))
        .text("name", call.name)
        .raw("input", input)
        .close();
  }

  std::string open(Block kind, std::string_view block) {
    std::string out = close();
    open_ = kind;
    return out.append(
        named_event("content_block_start",
                    JsonObject().number("index", ++index_).raw("content_block", block).close()));
  }

  std::string delta(std::string_view type, std::string_view key, std::string_view text) const {
    const std::string change = JsonObject().text("type", type).text(key, text).close();
    return named_event("content_block_delta",
                       JsonObject().number("index", index_).raw("delta", change).close());
  }

  std::string close() {
    const Block closed = std::exchange(open_, Block::none);
    if (closed == Block::none) return {};
    return (closed == Block::thinking ? delta("signature_delta", "signature", signature()) : "") +
           named_event("content_block_stop", JsonObject().number("index", index_).close());
  }

  Block open_ = Block::none;
  std::int64_t index_ = -1;
};

class CountWriter final : public ReplyWriter {
 public:
  using ReplyWriter::ReplyWriter;

  std::string whole(const Output& /*output*/, Finish /*finish*/, const Tally& tally) override {
    return JsonObject().number("input_tokens", tally.prompt_tokens).close();
  }
};

}  // namespace

std::unique_ptr<ReplyWriter> writer(const ReplyHead& head) {
  return std::make_unique<MessageWriter>(head);
}

std::unique_ptr<ReplyWriter> count_writer(const ReplyHead& head) {
  return std::make_unique<CountWriter>(head);
}

std::string error_body(const Error& error) {
  JsonObject inner;
  inner.text("type", error_type(http_status(error.code)))
      .text("message", error.message)
      .text("reason", name_of(error.code));
  return JsonObject().text("type", "error").raw("error", inner.close()).close();
}

}  // namespace tazuna::anthropic
