#include "formats/dialect/plain_routes.hpp"

#include <algorithm>
#include <functional>

#include "base/util/text.hpp"
#include "base/wire/json_writer.hpp"
#include "formats/dialect/openai_request.hpp"
#include "formats/dialect/reading.hpp"

namespace tazuna {
namespace {

using Kind = Json::Kind;

constexpr Tokens default_completion_tokens = 16;  // OpenAI's and vLLM's
constexpr std::size_t max_inputs = 16'384;

void read_completion(const Field& body, Request& request) {
  const Field prompt = body["prompt"].required();
  const std::vector<Json> list = prompt.json().children();
  request.route = Route::completions;
  request.completion_prompt = list.size() == 1 ? list[0] : prompt.json();
  if (request.completion_prompt.text().empty())
    prompt.refuse("must be one string that is not empty");

  refuse_if_used(body["suffix"], "put the model's fill-in tokens in prompt");
  for (const char* name : {"echo", "logprobs"}) refuse_if_used(body[name], "leave it out");
  if (body["best_of"].count(1) > 1) body["best_of"].refuse("must be 1");
  request.answer_limit = body["max_tokens"].count(1).value_or(default_completion_tokens);
  request.stop = read_stop(body["stop"]);
  request.logit_bias = openai::read_logit_bias(body["logit_bias"]);
  openai::read_streaming(body, request);
  sort_other_fields(body,
                    {"prompt", "max_tokens", "stop", "logit_bias", "stream", "stream_options", "n"},
                    request);
}

void take_inputs(const Field& body, FieldNames names, Request& request) {
  for (const Json& member : body.json().children()) {
    if (!member.given() || member.key() == "model") continue;
    if (contains(names, member.key())) {
      request.inputs.push_back(member);
    } else {
      request.dropped.emplace_back(member.key());
    }
  }
}

void read_embedding(const Field& body, Request& request) {
  const Field input = body["input"].required();
  // An object could name an image for the engine to fetch.
  const auto is_plain = [](const Json& it) {
    return it.is(Kind::string) || it.is(Kind::number) ||
           (it.is(Kind::array) &&
            std::ranges::all_of(it.children(), [](const Json& id) { return id.is(Kind::number); }));
  };
  const bool is_list = input.is(Kind::array) && input.json().first().given();
  if (is_list ? !std::ranges::all_of(input.json().children(), is_plain)
              : input.json().text().empty()) {
    input.refuse("must be a text, or a list of texts or of token ids");
  }
  const std::string encoding(body["encoding_format"].string().text());
  if (!encoding.empty() && encoding != "float" && encoding != "base64") {
    body["encoding_format"].refuse("must be float or base64");
  }
  body["dimensions"].count(1);
  request.route = Route::embeddings;
  take_inputs(body, {"input", "encoding_format", "dimensions"}, request);
}

void read_rerank(const Field& body, Request& request) {
  body["query"].required().string();
  const std::vector<Field> documents = body["documents"].required().items(max_inputs);
  if (documents.empty()) body["documents"].refuse("must hold at least one text");
  for (const Field& document : documents) document.required().string();
  body["top_n"].count(0);
  body["return_documents"].boolean();
  request.route = Route::rerank;
  take_inputs(body, {"query", "documents", "top_n"}, request);
  std::erase_if(request.inputs, [](const Json& it) { return it.integer() == 0; });  // vLLM's "all"
  std::erase(request.dropped, "return_documents");
}

// It can hold millions of numbers and no user's text, so it is not parsed.
class EmbeddingWriter final : public ReplyWriter {
 public:
  using ReplyWriter::ReplyWriter;

  std::string whole(const Output& output, Finish /*finish*/, const Tally& /*tally*/) override {
    static const Pattern upstream(R"("model"\s*:\s*"(?:[^"\\]|\\.)*")");
    std::string body = output.document;
    if (const auto span = upstream.find(body)) {
      body.replace(span->start, span->end - span->start, R"("model":)" + json_string(head.model));
    }
    return body;
  }
};

class RerankWriter final : public ReplyWriter {
 public:
  using ReplyWriter::ReplyWriter;

  std::string whole(const Output& output, Finish /*finish*/, const Tally& tally) override {
    const Json& asked = head.request.body;
    const std::vector<Json> documents = asked["documents"].children();
    const Json reply = Json::parse_or_absent(output.document);
    std::vector<Json> results =
        (reply["results"].given() ? reply["results"] : reply["data"]).children();
    std::ranges::sort(results, std::greater(),
                      [](const Json& it) { return it["relevance_score"].number(); });
    if (const auto top = asked["top_n"].integer(); top > 0 && top < std::ssize(results)) {
      results.resize(static_cast<std::size_t>(*top));
    }

    JsonArray array;
    for (const Json& result : results) {
      JsonObject object;
      object.forward("index", result["index"])
          .forward("relevance_score", result["relevance_score"]);
      const auto index = static_cast<std::size_t>(result["index"].integer().value_or(-1));
      if (asked["return_documents"].boolean() == true && index < documents.size()) {
        object.raw("document", JsonObject().forward("text", documents[index]).close());
      }
      array.raw(object.close());
    }
    // Continue reads one name or the other, by its provider.
    const std::string list = array.close();
    return JsonObject()
        .text("id", "rerank-" + head.turn_id)
        .text("model", head.model)
        .raw("results", list)
        .raw("data", list)
        .raw("usage", JsonObject().number("total_tokens", tally.prompt_tokens).close())
        .close();
  }
};

}  // namespace

Result<Request> parse_completion(std::string body) {
  return read_body(std::move(body), read_completion);
}

Result<Request> parse_embedding(std::string body) {
  return read_body(std::move(body), read_embedding);
}

Result<Request> parse_rerank(std::string body) {
  return read_body(std::move(body), read_rerank);
}

std::unique_ptr<ReplyWriter> embedding_writer(const ReplyHead& head) {
  return std::make_unique<EmbeddingWriter>(head);
}

std::unique_ptr<ReplyWriter> rerank_writer(const ReplyHead& head) {
  return std::make_unique<RerankWriter>(head);
}

}  // namespace tazuna
