#include "formats/dialect/openai_reply.hpp"

#include <fmt/core.h>

#include <utility>

#include "base/util/by_name.hpp"
#include "base/wire/json_writer.hpp"

namespace tazuna::openai {
namespace {

constexpr std::string_view done_event = "data: [DONE]\n\n";

std::string usage_json(const Tally& tally) {
  JsonObject usage;
  usage.number("prompt_tokens", tally.prompt_tokens)
      .number("completion_tokens", tally.output_tokens())
      .number("total_tokens", tally.prompt_tokens + tally.output_tokens())
      .raw("completion_tokens_details",
           JsonObject().number("reasoning_tokens", tally.thinking_tokens).close());
  if (tally.cached_tokens) {
    usage.raw("prompt_tokens_details",
              JsonObject().number("cached_tokens", *tally.cached_tokens).close());
  }
  return usage.close();
}

std::string_view error_type(const Error& error) {
  const int status = http_status(error.code);
  if (status == 401) return "authentication_error";
  if (status == 403) return "permission_error";
  if (status == 429) return "rate_limit_error";
  if (status < 500) return "invalid_request_error";
  return error.is_final ? "generation_error" : "server_error";  // Clients retry the second.
}

std::string logprobs_json(const std::vector<Logprob>& logprobs) {
  JsonArray content;
  for (const Logprob& token : logprobs) content.raw(token.json);
  return JsonObject().raw("content", content.close()).close();
}

// The frame that chat and completions share: choices, then usage alone, then [DONE].
class OpenAiWriter : public ChoiceWriter {
 public:
  struct Names {
    std::string_view id_prefix;
    std::string_view whole;
    std::string_view chunk;
    std::string_view no_payload;  // a choice's members
  };

  OpenAiWriter(const ReplyHead& its_head, Names names) : ChoiceWriter(its_head), names_(names) {}

  std::string whole(const Output& output, Finish finish, const Tally& tally) final {
    return whole_of(fmt::format("[{}]", whole_choice(output, finish)), tally);
  }

  std::string whole_choice(const Output& output, Finish finish) final {
    return fmt::format(R"({{"index":{},{},"finish_reason":"{}"}})", head.request.choice,
                       whole_members(output), name_of(finish));
  }

  std::string whole_of(std::string_view choices, const Tally& total) final {
    return fmt::format(R"({},"choices":{},"usage":{},"tazuna":{}}})", opening(names_.whole),
                       choices, usage_json(total), summary_json(total));
  }

  // Watchdogs that count only chunks must see it too.
  std::string keep_alive() final {
    return std::string(keep_alive_comment) + event(names_.no_payload);
  }

  std::string end(Finish finish, const Tally& tally) final {
    return end_choice(finish, tally) + end_all(tally);
  }

  std::string end_choice(Finish finish, const Tally& tally) final {
    return finish_event(name_of(finish), tally);
  }

  std::string end_all(const Tally& tally) final {
    std::string out;
    if (head.request.stream_usage) {
      out +=
          fmt::format(R"({},"choices":[],"usage":{}}}{})", chunk_head(), usage_json(tally), "\n\n");
    }
    return out.append(done_event);
  }

  // Copilot shows an error frame's message only if a finish reason came before it.
  std::string fail(const Error& error, const Tally& tally) final {
    return fmt::format("{}data: {}\n\n{}", finish_event("error", tally), error_body(error),
                       done_event);
  }

 protected:
  virtual std::string whole_members(const Output& output) = 0;

  std::string event(std::string_view members) {
    std::string out;
    return std::move(with_room(out, chunk_head().size() + members.size())
                         .append(chunk_head())
                         .append(R"(,"choices":[{"index":)")
                         .append(std::to_string(head.request.choice))
                         .append(",")
                         .append(members)
                         .append(",\"finish_reason\":null}]}\n\n"));
  }

 private:
  // An open object with the members that start every body and chunk.
  std::string opening(std::string_view object) const {
    return fmt::format(R"({{"id":"{}-{}","object":"{}","created":{},"model":{})", names_.id_prefix,
                       head.reply_id, object, head.created_unix_s, json_string(head.model));
  }

  const std::string& chunk_head() {
    if (model_ != head.model) {
      model_ = head.model;
      chunk_head_ = "data: " + opening(names_.chunk);
    }
    return chunk_head_;
  }

  std::string finish_event(std::string_view reason, const Tally& tally) {
    return fmt::format(R"({},"choices":[{{"index":{},{},"finish_reason":"{}"}}],"tazuna":{}}}{})",
                       chunk_head(), head.request.choice, names_.no_payload, reason,
                       summary_json(tally), "\n\n");
  }

  Names names_;
  std::string model_;
  std::string chunk_head_;  // the same for every chunk of a model, so written once
};

class ChatWriter final : public OpenAiWriter {
 public:
  explicit ChatWriter(const ReplyHead& its_head)
      : OpenAiWriter(its_head,
                     {"chatcmpl", "chat.completion", "chat.completion.chunk", R"("delta":{})"}) {}

  std::string whole_members(const Output& output) override {
    JsonObject message;
    message.text("role", "assistant");
    message.raw("content", output.answer.empty() && !output.calls.empty()
                               ? "null"
                               : json_string(output.answer));
    if (!output.thought.empty()) add_thought(message, output.thought);
    if (!output.calls.empty()) {
      JsonArray calls;
      for (std::size_t i = 0; i < output.calls.size(); ++i) {
        calls.raw(call_json(output.calls[i], i, false));
      }
      message.raw("tool_calls", calls.close());
    }
    return R"("message":)" + message.close() + logprobs_member(output);
  }

  std::string begin(const Tally& /*so_far*/) override {
    return event(R"("delta":{"role":"assistant"})");
  }

  // Each delta holds one kind of payload, since editors drop the rest.
  std::string events(const Output& output) override {
    std::string out;
    JsonObject delta;
    const auto emit = [&](const std::string& more) {
      out += event(R"("delta":)" + delta.close() + more);
    };
    if (!output.thought.empty()) {
      add_thought(delta, output.thought);
      emit("");
    }
    if (!output.answer.empty() || !output.logprobs.empty()) {
      delta.text("content", output.answer);
      emit(logprobs_member(output));
    }
    for (std::size_t i = 0; i < output.calls.size(); ++i) {
      delta.raw("tool_calls", JsonArray().raw(call_json(output.calls[i], i, true)).close());
      emit("");
    }
    return out;
  }

 private:
  // Clients differ in the name that they read.
  void add_thought(JsonObject& object, std::string_view thought) const {
    object.text("reasoning", thought).text("reasoning_content", thought);
    if (head.request.client->needs_thought_id) {
      object.text("cot_id", head.turn_id).text("cot_summary", thought);
    }
  }

  std::string logprobs_member(const Output& output) const {
    return head.request.top_logprobs ? R"(,"logprobs":)" + logprobs_json(output.logprobs) : "";
  }

  std::string call_json(const ToolCall& call, std::size_t index, bool streamed) const {
    JsonObject object;
    if (streamed) object.number("index", static_cast<std::int64_t>(index));
    return object.text("id", call_id(head.turn_id, index))
        .text("type", "function")
        .raw("function",
             JsonObject().text("name", call.name).text("arguments", call.arguments).close())
        .close();
  }
};

class CompletionWriter final : public OpenAiWriter {
 public:
  explicit CompletionWriter(const ReplyHead& its_head)
      : OpenAiWriter(its_head, {"cmpl", "text_completion", "text_completion", R"("text":"")"}) {}

  std::string whole_members(const Output& output) override {
    // An echo comes as the engine wrote it.
    if (!output.document.empty()) return output.document.substr(1, output.document.size() - 2);
    std::string members = R"("text":)" + json_string(output.answer);
    if (head.request.top_logprobs) members += R"(,"logprobs":)" + lists_of(output.logprobs);
    return members;
  }

  std::string events(const Output& output) override {
    return output.empty() ? "" : event(whole_members(output));
  }

 private:
  // This route has a list for each member.
  std::string lists_of(const std::vector<Logprob>& logprobs) {
    JsonArray offsets;
    JsonArray tokens;
    JsonArray values;
    JsonArray tops;
    for (const Logprob& logprob : logprobs) {
      const Json it = Json::parse_or_absent(logprob.json);
      ByName<std::string_view> others;  // Two tokens can have one text.
      for (const Json& other : it["top_logprobs"].children())
        others.emplace(other["token"].text(), other["logprob"].raw());
      JsonObject top;
      for (const auto& [token, value] : others) top.raw(token, value);
      offsets.raw(std::to_string(characters_));
      for (std::string_view text = it["token"].text(); !text.empty(); take_character(text))
        ++characters_;
      tokens.raw(it["token"].raw());
      values.raw(it["logprob"].raw());
      tops.raw(top.close());
    }
    return JsonObject()
        .raw("text_offset", offsets.close())
        .raw("tokens", tokens.close())
        .raw("token_logprobs", values.close())
        .raw("top_logprobs", tops.close())
        .close();
  }

  std::size_t characters_ = 0;  // of the tokens so far
};

}  // namespace

std::unique_ptr<ChoiceWriter> chat_writer(const ReplyHead& head) {
  return std::make_unique<ChatWriter>(head);
}

std::unique_ptr<ChoiceWriter> completion_writer(const ReplyHead& head) {
  return std::make_unique<CompletionWriter>(head);
}

std::string error_json(const Error& error) {
  return JsonObject()
      .text("message", error.message)
      .text("type", error_type(error))
      .text_or_null("param", error.field)
      .number("code", http_status(error.code))
      .text("reason", name_of(error.code))
      .close();
}

std::string error_body(const Error& error) {
  return JsonObject().raw("error", error_json(error)).close();
}

std::string model_json(const ListedModel& model) {
  JsonObject object;
  object.text("id", model.name)
      .text("object", "model")
      .number("created", model.created_unix_s)
      .text("owned_by", "tazuna");
  if (model.context_size) object.number("max_model_len", *model.context_size);
  return object.close();
}

std::string model_list(const std::vector<ListedModel>& models) {
  JsonArray list;
  for (const ListedModel& model : models) list.raw(model_json(model));
  return JsonObject().text("object", "list").raw("data", list.close()).close();
}

}  // namespace tazuna::openai
