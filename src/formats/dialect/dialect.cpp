#include "formats/dialect/dialect.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/wire/json_writer.hpp"
#include "formats/dialect/anthropic.hpp"
#include "formats/dialect/ollama_api.hpp"
#include "formats/dialect/openai_reply.hpp"
#include "formats/dialect/openai_request.hpp"
#include "formats/dialect/plain_routes.hpp"
#include "formats/dialect/responses.hpp"

namespace tazuna {
namespace {

template <auto make>
std::unique_ptr<ReplyWriter> for_one_choice(const ReplyHead& head) {
  return make(head);
}

constexpr std::string_view json_lines = "application/x-ndjson";

constexpr auto dialects = std::to_array<Dialect>({
    {"/v1/chat/completions", Route::chat, openai::parse_request,
     for_one_choice<openai::chat_writer>, openai::error_body, openai::chat_writer},
    {"/v1/messages", Route::chat, anthropic::parse_request, anthropic::writer,
     anthropic::error_body},
    {"/v1/messages/count_tokens", Route::chat, anthropic::parse_count, anthropic::count_writer,
     anthropic::error_body},
    {"/v1/responses", Route::chat, responses::parse_request, responses::writer, openai::error_body},
    {"/v1/completions", Route::completions, parse_completion,
     for_one_choice<openai::completion_writer>, openai::error_body, openai::completion_writer},
    {"/v1/embeddings", Route::embeddings, parse_embedding, embedding_writer, openai::error_body},
    {"/v1/rerank", Route::rerank, parse_rerank, rerank_writer, openai::error_body},
    {"/tokenize", Route::tokenize, parse_tokenize, document_writer, openai::error_body},
    {"/detokenize", Route::tokenize, parse_detokenize, document_writer, openai::error_body},
    {"/api/chat", Route::chat, ollama_api::parse_chat, ollama_api::chat_writer,
     ollama_api::error_body, nullptr, json_lines},
    {"/api/generate", Route::chat, ollama_api::parse_generate, ollama_api::generate_writer,
     ollama_api::error_body, nullptr, json_lines},
    {"/api/embed", Route::embeddings, ollama_api::parse_embed, ollama_api::embed_writer,
     ollama_api::error_body},
    {"/api/embeddings", Route::embeddings, ollama_api::parse_embed, ollama_api::embed_writer,
     ollama_api::error_body},
});

}  // namespace

const Dialect* dialect_at(std::string_view path) {
  const auto* found = std::ranges::find(dialects, path, &Dialect::path);
  return found == dialects.end() ? nullptr : found;
}

std::string summary_json(const Tally& tally) {
  JsonObject summary;
  summary.text("thought_end", name_of(tally.thought_end))
      .number("first_grant", tally.first_grant)
      .number("legs", std::ssize(tally.legs))
      .raw("withheld_tools", to_json(tally.withheld_tools));
  if (tally.history_warning)
    summary.text("history", history_warning_names.of(*tally.history_warning));
  return summary.close();
}

std::string named_event(std::string_view name, std::string_view members) {
  return fmt::format("event: {0}\ndata: {{\"type\":\"{0}\"{1}{2}\n\n", name,
                     members == "{}" ? "" : ",", members.substr(1));
}

}  // namespace tazuna
