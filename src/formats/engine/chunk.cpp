#include "formats/engine/chunk.hpp"

#include "base/wire/json_writer.hpp"

namespace tazuna {
namespace {

// Written anew, since some engines add members and others leave out empty ones.
JsonObject token_json(std::string_view token, const Json& logprob, const Json& bytes) {
  JsonArray own_bytes;
  for (const char c : token) own_bytes.raw(std::to_string(static_cast<unsigned char>(c)));
  JsonObject object;
  object.text("token", token)
      .raw("logprob", logprob.is(Json::Kind::number) ? logprob.raw() : "-9999.0")
      .raw("bytes", bytes.is(Json::Kind::array) ? std::string(bytes.raw()) : own_bytes.close());
  return object;
}

// The raw route has a list for each member.
std::vector<Logprob> read_raw_logprobs(const Json& lists) {
  const std::vector<Json> tokens = lists["tokens"].children();
  std::vector<Json> values = lists["token_logprobs"].children();
  std::vector<Json> tops = lists["top_logprobs"].children();
  values.resize(tokens.size());
  tops.resize(tokens.size());
  std::vector<Logprob> logprobs;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    JsonArray top;
    for (const Json& other : tops[i].children()) {
      top.raw(token_json(other.key(), other, {}).close());
    }
    logprobs.push_back(
        {token_json(tokens[i].text(), values[i], {}).raw("top_logprobs", top.close()).close(),
         tokens[i].text().size()});
  }
  return logprobs;
}

}  // namespace

std::vector<CallFragment> read_fragments(const Json& calls) {
  std::vector<CallFragment> fragments;
  for (const Json& call : calls.children()) {
    const Json arguments = call["function"]["arguments"];
    fragments.push_back({call["index"].given() ? call["index"].raw() : call["id"].text(),
                         call["function"]["name"].text(),
                         arguments.is(Json::Kind::object) ? arguments.raw() : arguments.text(),
                         call["id"].text()});
  }
  return fragments;
}

std::vector<Logprob> read_logprobs(const Json& tokens) {
  const auto json_of = [](const Json& it) {
    return token_json(it["token"].text(), it["logprob"], it["bytes"]);
  };
  std::vector<Logprob> logprobs;
  for (const Json& token : tokens.children()) {
    JsonArray top;
    for (const Json& other : token["top_logprobs"].children()) top.raw(json_of(other).close());
    logprobs.push_back(
        {json_of(token).raw("top_logprobs", top.close()).close(),
         token["bytes"].given() ? token["bytes"].children().size() : token["token"].text().size()});
  }
  return logprobs;
}

std::optional<Tokens> token_count(const Json& value) {
  const auto count = value.integer();
  return count >= 0 && count <= max_token_count ? count : std::nullopt;
}

Chunk read_openai_usage(const Json& usage) {
  Chunk chunk;
  if (!usage.given()) return chunk;
  chunk.prompt_tokens = token_count(usage["prompt_tokens"]);
  chunk.cached_tokens = token_count(usage["prompt_tokens_details"]["cached_tokens"]);
  chunk.generated_tokens = token_count(usage["completion_tokens"]);
  chunk.reasoning_tokens = token_count(usage["completion_tokens_details"]["reasoning_tokens"]);
  return chunk;
}

Chunk read_openai_chunk(const Json& event) {
  const Json choice = event["choices"].first();
  Json delta = choice["delta"];
  if (!delta.given()) delta = choice["message"];

  Chunk chunk = read_openai_usage(event["usage"]);
  // Some builds send the same thought under both names.
  chunk.thought = delta["reasoning_content"].text();
  if (chunk.thought.empty()) chunk.thought = delta["reasoning"].text();
  chunk.content = delta.given() ? delta["content"].text() : choice["text"].text();
  chunk.call_fragments = read_fragments(delta["tool_calls"]);
  chunk.finish_reason = choice["finish_reason"].text();

  if (const Json logprobs = choice["logprobs"]; logprobs.given()) {
    chunk.logprobs = logprobs["content"].given() ? read_logprobs(logprobs["content"])
                                                 : read_raw_logprobs(logprobs);
  }
  return chunk;
}

}  // namespace tazuna
