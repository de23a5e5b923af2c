#include "core/turn/saved_transcript.hpp"

#include <algorithm>
#include <utility>

#include "base/wire/json_writer.hpp"

namespace tazuna {
namespace {

Tokens count_in(const Json& value) {
  return std::clamp<Tokens>(value.integer().value_or(0), 0, max_token_count);
}

std::string text_in(const Json& value) {
  return std::string(value.text());
}

}  // namespace

std::string SavedTranscript::to_json() const {
  JsonArray calls;
  for (const auto& [name, arguments] : transcript.calls) {
    calls.raw(JsonObject().text("name", name).text("arguments", arguments).close());
  }
  JsonArray logprobs;
  for (const auto& [json, bytes, end] : transcript.logprobs) {
    logprobs.raw(JsonObject()
                     .text("json", json)
                     .raw("bytes", std::to_string(bytes))
                     .raw("end", std::to_string(end))
                     .close());
  }
  return JsonObject()
      .text("thought", transcript.thought)
      .text("answer", transcript.answer)
      .text("thought_lead", transcript.thought_lead)
      .text("answer_lead", transcript.answer_lead)
      .raw("calls", calls.close())
      .number("thought_tokens", transcript.thought_tokens)
      .number("answer_tokens", transcript.answer_tokens)
      .number("markup_tokens", transcript.markup_tokens)
      .raw("logprobs", logprobs.close())
      .boolean("answering", progress.answering)
      .text("thought_end", name_of(progress.thought_end))
      .number("shortenings", progress.shortenings)
      .number("discarded_thought_tokens", progress.discarded_thought_tokens)
      .boolean("redo", progress.redo)
      .text("correction", progress.correction)
      .text("conclusion", progress.conclusion)
      .text("model", model)
      .number_or_null("prompt_tokens", prompt_tokens)
      .close();
}

std::optional<SavedTranscript> SavedTranscript::from_json(std::string text) {
  const Json json = Json::parse_or_absent(std::move(text));
  const auto thought_end = thought_end_names.find(json["thought_end"].text());
  if (!thought_end) return std::nullopt;
  SavedTranscript it{
      .transcript = {.thought = text_in(json["thought"]),
                     .answer = text_in(json["answer"]),
                     .calls = {},
                     .thought_tokens = count_in(json["thought_tokens"]),
                     .answer_tokens = count_in(json["answer_tokens"]),
                     .markup_tokens = json["markup_tokens"].integer().value_or(0)},
      .progress = {.answering = json["answering"].boolean() == true,
                   .thought_end = *thought_end,
                   .shortenings =
                       std::min(static_cast<int>(count_in(json["shortenings"])), max_shortenings),
                   .redo = json["redo"].boolean() == true,
                   .correction = text_in(json["correction"]),
                   .conclusion = text_in(json["conclusion"])},
      .model = text_in(json["model"]),
      .prompt_tokens = json["prompt_tokens"].integer()};
  // Store version 1 kept no leads, and always wrote one newline before a thought.
  const Json lead = json["thought_lead"];
  it.transcript.thought_lead = lead.given() || it.transcript.thought.empty() ? lead.text() : "\n";
  it.progress.discarded_thought_tokens = count_in(json["discarded_thought_tokens"]);
  it.transcript.answer_lead = text_in(json["answer_lead"]);
  for (const Json& call : json["calls"].children()) {
    it.transcript.calls.push_back({text_in(call["name"]), text_in(call["arguments"])});
  }
  for (const Json& token : json["logprobs"].children()) {
    it.transcript.logprobs.push_back({text_in(token["json"]),
                                      static_cast<std::size_t>(count_in(token["bytes"])),
                                      static_cast<std::size_t>(count_in(token["end"]))});
  }
  return it;
}

}  // namespace tazuna
