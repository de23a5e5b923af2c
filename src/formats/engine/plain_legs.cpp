#include "formats/engine/plain_legs.hpp"

#include <fmt/core.h>

#include "base/util/text.hpp"
#include "formats/clients/known_clients.hpp"
#include "formats/engine/chat_body.hpp"
#include "formats/engine/chat_leg.hpp"
#include "formats/engine/engine_error.hpp"

namespace tazuna {
namespace {

constexpr Tokens min_completion_tokens = 16;

JsonObject completion_body(const LegContext& context, std::string_view answer, Tokens limit) {
  const Prompt& prompt = context.prompt;
  JsonObject body = generation_body(context);
  if (answer.empty()) {
    body.forward("prompt", prompt.completion_prompt);
  } else {
    body.text("prompt", std::string(prompt.completion_prompt.text()).append(answer));
  }
  body.number("max_tokens", limit)
      .raw("stop", stops_json(prompt))
      .forward("response_format", prompt.response_format);
  // llama.cpp reads a format on this route only under its own name.
  if (prompt.wants_json() && context.kind == EngineKind::llama_cpp) {
    body.raw("json_schema", prompt.answer_schema().given() ? prompt.answer_schema().raw()
                                                           : R"({"type":"object"})");
  }
  add_constraint(body, context);
  if (prompt.top_logprobs) body.number("logprobs", *prompt.top_logprobs);
  if (!context.cache_salt.empty() && adapter_for(context.kind).takes_cache_salt) {
    body.text("cache_salt", context.cache_salt);
  }
  return body;
}

// vLLM refuses a limit that does not fit beside the prompt, and stops at 16 tokens without one.
class CompletionLimit {
 public:
  explicit CompletionLimit(const LegContext& context)
      : tokens_(std::min(context.max_tokens.value_or(min_completion_tokens),
                         context.context_size.value_or(max_token_count))) {}

  Tokens tokens() const { return tokens_; }
  // Returns whether the call should be made again, with the lower limit.
  bool lower_if_refused(const HttpReply& reply, const LegContext& context) {
    if (reply.status == 200 || tokens_ <= min_completion_tokens) return false;
    const Ending refusal =
        read_engine_error(reply.status, Json::parse_or_absent(reply.body), context, false);
    if (refusal.kind != Ending::Kind::too_long) return false;
    tokens_ /= 4;
    return true;
  }

 private:
  Tokens tokens_;
};

class CompletionLeg final : public ChatLeg {
 public:
  using ChatLeg::ChatLeg;

  void on_reply(const HttpReply& reply) override {
    if (!limit_.lower_if_refused(reply, context())) ChatLeg::on_reply(reply);
  }

 private:
  HttpCall write_call() override {
    JsonObject body = completion_body(context(), leg().answer, limit_.tokens());
    return generate("/v1/completions", body, {.start = completion_start(prompt(), leg())});
  }

  CompletionLimit limit_{context()};
};

// One call, whose reply is the turn's.
class DocumentLeg final : public LegScript {
 public:
  explicit DocumentLeg(LegContext context) : context_(std::move(context)) {}

  std::optional<HttpCall> next_call() override {
    if (ending_) return std::nullopt;
    if (context_.prompt.echoes) {
      JsonObject body = completion_body(context_, "", echo_limit_.tokens());
      return HttpCall{"/v1/completions", body.boolean("echo", true).close()};
    }
    JsonObject body;
    body.text("model", context_.upstream);
    add_inputs(body, context_.prompt);
    return HttpCall{fmt::format("/v1/{}", route()), body.close()};
  }

  void on_reply(const HttpReply& reply) override {
    static const Pattern result(R"re("(?:embedding|relevance_score)"\s*:)re");
    static const Pattern count(R"re("(?:prompt|total)_tokens"\s*:\s*(\d{1,9}))re");
    if (context_.prompt.echoes && echo_limit_.lower_if_refused(reply, context_)) return;
    if (reply.status == 200 && context_.prompt.echoes) {
      take_echo(reply.body);
      return;
    }
    if (reply.status == 200 && result.found_in(reply.body)) {
      usage_.prompt_tokens = parse_integer(count.capture(reply.body).value_or(""));
      ending_ = {.kind = Ending::Kind::finished, .document = reply.body};
      return;
    }
    const Json body = Json::parse_or_absent(reply.body);
    // Each engine has its own way to say that it is not set up for this, and none is a failure.
    if (reply.status == 200 || reply.status == 404 || reply.status == 405 || reply.status == 501) {
      ending_ = {
          .kind = Ending::Kind::refused,
          .error = invalid_field("model", fmt::format("its engine serves no {} for it; choose "
                                                      "a model that is made for that",
                                                      route()))};
    } else {
      ending_ = read_engine_error(reply.status, body, context_, true);
    }
  }

  std::vector<Delta> take_deltas() override { return {}; }
  std::span<const CallUsage> usage() const override { return {&usage_, 1}; }
  Ending take_ending() override { return std::move(ending_).value_or(Ending()); }

 private:
  // Evaluation harnesses score a text by the log probabilities of the prompt's own tokens.
  void take_echo(const std::string& reply) {
    const Json body = Json::parse_or_absent(reply);
    const Json choice = body["choices"].first();
    const Chunk chunk = read_openai_usage(body["usage"]);
    usage_ = {chunk.prompt_tokens, chunk.cached_tokens, chunk.generated_tokens.value_or(0)};
    if (!choice["text"].given()) {
      ending_ = unreadable_output("a reply that the gateway cannot read");
      return;
    }
    JsonObject members;
    members.forward("text", choice["text"]).forward("logprobs", choice["logprobs"]);
    const bool was_cut = choice["finish_reason"].text() == "length";
    ending_ = {.kind = was_cut ? Ending::Kind::max_tokens : Ending::Kind::finished,
               .document = members.close()};
  }

  std::string_view route() const { return route_names.of(context_.prompt.route); }

  LegContext context_;
  CompletionLimit echo_limit_{context_};
  CallUsage usage_;
  std::optional<Ending> ending_;
};

}  // namespace

std::string stops_json(const Prompt& prompt) {
  JsonArray array;
  for (const std::string& stop : prompt.stop) array.raw(json_string(stop));
  return array.close();
}

Expectation::Start completion_start(const Prompt& prompt, const LegOrder& leg) {
  return leg.answer.empty() && is_side_request(prompt) ? Expectation::Start::closed_thought
                                                       : Expectation::Start::mid_answer;
}

std::unique_ptr<LegScript> usual_completion_leg(const LegContext& context, LegOrder leg) {
  if (context.prompt.echoes) return document_leg(context);
  return make_leg<CompletionLeg>(context, std::move(leg));
}

std::unique_ptr<LegScript> document_leg(const LegContext& context) {
  return std::make_unique<DocumentLeg>(context);
}

}  // namespace tazuna
