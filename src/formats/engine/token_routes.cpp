#include "formats/engine/token_routes.hpp"

#include <algorithm>
#include <utility>

#include "formats/engine/chat_body.hpp"
#include "formats/reasoning/markers.hpp"

namespace tazuna {
namespace {

class TokenCounting final : public Counting {
 public:
  TokenCounting(HttpCall call, std::string_view text_member, std::optional<Tokens> context_size)
      : next_(std::move(call)), text_member_(text_member), context_size_(context_size) {}

  std::optional<HttpCall> next_call() override { return std::exchange(next_, std::nullopt); }
  void on_reply(const HttpReply& reply) override {
    const Json body = Json::parse_or_absent(reply.body);
    set_ids(body["tokens"], body["token_strs"], context_size_);
    set_text(body[text_member_]);
  }

 private:
  std::optional<HttpCall> next_;
  std::string_view text_member_;
  std::optional<Tokens> context_size_;
};

}  // namespace

HttpCall TokenRoutes::tokenize_chat(std::string_view upstream, JsonObject chat_body) const {
  return {std::string(tokenize), chat_body.text("model", upstream).close()};
}

HttpCall TokenRoutes::tokenize_text(std::string_view upstream, std::string_view text) const {
  JsonObject body;
  body.text("model", upstream).text("prompt", text).boolean("add_special_tokens", false);
  return {std::string(tokenize), body.close()};
}

HttpCall TokenRoutes::detokenize_ids(std::string_view upstream, std::string_view ids) const {
  JsonObject body;
  body.text("model", upstream).raw("tokens", ids);
  if (drops_special_tokens) body.boolean("skip_special_tokens", false);
  return {std::string(detokenize), body.close()};
}

void keep_special_tokens(JsonObject& body) {
  body.boolean("skip_special_tokens", false).boolean("spaces_between_special_tokens", false);
}

TokenProbe::TokenProbe(ProbeCalls& calls, const TokenRoutes& routes, const std::string& upstream)
    : calls_(calls), routes_(routes), upstream_(upstream) {}

ProbedCapabilities TokenProbe::examine(const ReasoningSettings& configured) {
  // An engine that has the field checks its value.
  const bool renders = ids_of_chat(body_for(one_question())).given();
  takes_effort_field_ =
      renders &&
      !ids_of_chat(body_for(one_question()).text(usual_effort_key, probe_word::effort)).given();

  ProbedCapabilities found =
      examine_template([&](const Conversation& it) { return prompt_of(body_for(it)); },
                       [&](const Conversation& it) { return generate(it); }, configured);
  found.takes_effort_field = takes_effort_field_;
  found.takes_prompt_ids = takes_prompt_ids_;
  if (!found.format.is_known()) return found;

  if (!reads_markers_from_text()) found.continues_thought = found.writes_markers = false;
  if (const auto close = ids_of(found.format.close).children(); close.size() == 1) {
    found.close_id = close.front().integer();
  }
  return found;
}

// Mistral's tokenizer does not, so no marker can be added to its prompts.
bool TokenProbe::reads_markers_from_text() {
  const JsonObject question = body_for(one_question());
  const std::string prompt = prompt_of(question);
  const auto markers = markers_in(prompt);
  if (markers.empty()) return true;
  const std::vector<Json> rendered = ids_of_chat(question).children();
  const std::vector<Json> spelled = ids_of(markers.back()).children();
  // A marker of ordinary pieces may be split in another way when it stands alone.
  return spelled.size() == 1 || std::ranges::any_of(spelled, [&](const Json& id) {
           return std::ranges::count(rendered, id.integer(), &Json::integer) > 0;
         });
}

JsonObject TokenProbe::body_for(const Conversation& conversation) const {
  JsonObject body = rendering_body(conversation, takes_effort_field_);
  if (conversation.ends_in_answer()) body.boolean("add_generation_prompt", false);
  return body;
}

Json TokenProbe::ids_of_chat(JsonObject chat_body) {
  return calls_.json(routes_.tokenize_chat(upstream_, std::move(chat_body)))["tokens"];
}

Json TokenProbe::ids_of(std::string_view text) {
  return calls_.json(routes_.tokenize_text(upstream_, text))["tokens"];
}

std::string TokenProbe::text_of(std::string_view ids) {
  if (ids.empty() || ids == "[]") return "";
  return std::string(
      calls_.json(routes_.detokenize_ids(upstream_, ids))[routes_.text_member].text());
}

std::string TokenProbe::prompt_of(JsonObject chat_body) {
  return text_of(ids_of_chat(std::move(chat_body)).raw());
}

// The question goes both as ids and, at greater length, as a message. The count of the prompt shows
// which of them the engine took.
Sample TokenProbe::generate(const Conversation& conversation) {
  const Json ids = ids_of_chat(body_for(conversation));
  if (!ids.given()) return {};
  Conversation longer = conversation;
  longer.messages.back().surround_text("", " Please work it out.");
  JsonObject body = body_for(longer);
  body.text("model", upstream_);
  if (routes_.streams_token_ids) body.boolean("return_token_ids", true);
  routes_.add_prompt_ids(body, ids.raw());
  keep_special_tokens(body);
  add_sample_options(body);

  const ChunkFormat chunks{read_openai_chunk};
  const std::vector<Json> events =
      events_in(calls_.text({"/v1/chat/completions", body.close()}), chunks);
  JsonArray written;
  for (const Json& event : events) {
    if (chunks.read(event).prompt_tokens == std::ssize(ids.children())) takes_prompt_ids_ = true;
    for (const Json& id : event["choices"].first()["token_ids"].children()) written.raw(id.raw());
  }
  Sample sample = sample_in(events, chunks);
  if (std::string text = text_of(written.close()); !text.empty()) sample.text = std::move(text);
  return sample;
}

std::unique_ptr<Counting> count_by_tokenizing(const TokenRoutes& routes, const LegContext& context,
                                              const LegOrder& leg) {
  const Prompt& prompt = context.prompt;
  JsonObject body = prompt.route == Route::chat ? rendering_body(context, leg) : JsonObject();
  add_inputs(body, prompt);
  const auto ids = std::ranges::find(prompt.inputs, "tokens", &Json::key);
  return std::make_unique<TokenCounting>(
      ids != prompt.inputs.end() ? routes.detokenize_ids(context.upstream, ids->raw())
                                 : routes.tokenize_chat(context.upstream, std::move(body)),
      routes.text_member, context.context_size);
}

}  // namespace tazuna
