#include <fmt/core.h>

#include <chrono>

#include "base/util/digest.hpp"
#include "base/util/text.hpp"
#include "base/wire/json_writer.hpp"
#include "formats/dialect/ollama_api.hpp"

namespace tazuna::ollama_api {
namespace {

constexpr std::string_view no_details =
    R"({"parent_model":"","format":"","family":"","families":[],"parameter_size":"",)"
    R"("quantization_level":""})";

std::string time_of(std::int64_t unix_s) {
  return utc_time(unix_s * 1000);
}

// A stream is one object to a line, and a whole reply is the last of those with all the text.
class LineWriter : public ReplyWriter {
 public:
  using ReplyWriter::ReplyWriter;

  std::string whole(const Output& output, Finish finish, const Tally& tally) final {
    JsonObject last = line(output, true);
    const std::string_view reason = finish == Finish::tool_calls ? "stop" : name_of(finish);
    last.text("done_reason", head.request.only_counts ? "load" : reason);
    if (head.request.only_counts) return last.close();
    // Scripts divide the counts by these. The wait for a slot counts as reading the prompt.
    Duration total = {};
    for (const LegRecord& leg : tally.legs) total = leg.start + leg.took;
    const Duration reading = std::max(tally.first_token.value_or(total), Duration(1));
    const Duration writing = std::max(total - reading, Duration(1));
    const auto nanoseconds = [](Duration it) { return std::chrono::nanoseconds(it).count(); };
    return last.number("total_duration", nanoseconds(reading + writing))
        .number("load_duration", 0)
        .number("prompt_eval_count", tally.prompt_tokens)
        .number("prompt_eval_duration", nanoseconds(reading))
        .number("eval_count", tally.output_tokens())
        .number("eval_duration", nanoseconds(writing))
        .raw("tazuna", summary_json(tally))
        .close();
  }

  std::string events(const Output& output) final {
    return output.empty() ? "" : line(output, false).close() + '\n';
  }
  std::string keep_alive() final { return line({}, false).close() + '\n'; }
  std::string end(Finish finish, const Tally& tally) final {
    return whole({}, finish, tally) + '\n';
  }
  std::string fail(const Error& error, const Tally& /*tally*/) final {
    return error_body(error) + '\n';
  }

 protected:
  virtual void add_output(JsonObject& object, const Output& output) const = 0;

 private:
  JsonObject line(const Output& output, bool is_done) const {
    JsonObject object;
    object.text("model", head.model).text("created_at", time_of(head.created_unix_s));
    add_output(object, output);
    if (!output.logprobs.empty()) {
      JsonArray tokens;
      for (const Logprob& token : output.logprobs) tokens.raw(token.json);
      object.raw("logprobs", tokens.close());
    }
    object.boolean("done", is_done);
    return object;
  }
};

class ChatLineWriter final : public LineWriter {
 public:
  using LineWriter::LineWriter;

 private:
  void add_output(JsonObject& object, const Output& output) const override {
    JsonObject message;
    message.text("role", "assistant").text("content", output.answer);
    if (!output.thought.empty()) message.text("thinking", output.thought);
    JsonArray calls;
    for (std::size_t i = 0; i < output.calls.size(); ++i) {
      JsonObject function;
      function.number("index", static_cast<std::int64_t>(i))
          .text("name", output.calls[i].name)
          .raw("arguments", on_one_line(output.calls[i].arguments));
      calls.raw(JsonObject()
                    .text("id", call_id(head.turn_id, i))
                    .raw("function", function.close())
                    .close());
    }
    if (!output.calls.empty()) message.raw("tool_calls", calls.close());
    object.raw("message", message.close());
  }

  // In JSON, a line break can stand only between values.
  static std::string on_one_line(std::string json) {
    std::erase_if(json, [](char c) { return c == '\n' || c == '\r'; });
    return json;
  }
};

class GenerateLineWriter final : public LineWriter {
 public:
  using LineWriter::LineWriter;

 private:
  void add_output(JsonObject& object, const Output& output) const override {
    object.text("response", output.answer);
    if (!output.thought.empty()) object.text("thinking", output.thought);
  }
};

// The engine's reply can hold millions of numbers, so it is not parsed.
class EmbedWriter final : public ReplyWriter {
 public:
  using ReplyWriter::ReplyWriter;

  std::string whole(const Output& output, Finish /*finish*/, const Tally& tally) override {
    static const Pattern member(R"("embedding"\s*:\s*\[[^\[\]]*\])");
    const bool is_older_route = head.request.body["prompt"].given();
    JsonArray vectors;
    for (const Span span : member.find_all(output.document)) {
      const std::string_view text = span.of(output.document);
      if (is_older_route) return fmt::format("{{{}}}", text);
      vectors.raw(text.substr(text.find('[')));
    }
    return JsonObject()
        .text("model", head.model)
        .raw("embeddings", vectors.close())
        .number("prompt_eval_count", tally.prompt_tokens)
        .close();
  }
};

}  // namespace

std::unique_ptr<ReplyWriter> chat_writer(const ReplyHead& head) {
  return std::make_unique<ChatLineWriter>(head);
}

std::unique_ptr<ReplyWriter> generate_writer(const ReplyHead& head) {
  return std::make_unique<GenerateLineWriter>(head);
}

std::unique_ptr<ReplyWriter> embed_writer(const ReplyHead& head) {
  return std::make_unique<EmbedWriter>(head);
}

std::string error_body(const Error& error) {
  return JsonObject().text("error", error.message).text("reason", name_of(error.code)).close();
}

std::string tags_json(const std::vector<ListedModel>& models) {
  JsonArray list;
  for (const ListedModel& model : models) {
    list.raw(JsonObject()
                 .text("name", model.name)
                 .text("model", model.name)
                 .text("modified_at", time_of(model.created_unix_s))
                 .number("size", 0)
                 .text("digest", hex(sha256(model.name)))
                 .raw("details", no_details)
                 .close());
  }
  return JsonObject().raw("models", list.close()).close();
}

// Clients hide what is not listed, and the gateway takes tools and `think` for any model.
std::string show_json(const ListedModel& model) {
  JsonObject facts;
  facts.text("general.architecture", "tazuna");
  if (model.context_size) facts.number("tazuna.context_length", *model.context_size);
  return JsonObject()
      .text("modified_at", time_of(model.created_unix_s))
      .raw("details", no_details)
      .raw("model_info", facts.close())
      .raw("capabilities", R"(["completion","tools","thinking"])")
      .close();
}

}  // namespace tazuna::ollama_api
