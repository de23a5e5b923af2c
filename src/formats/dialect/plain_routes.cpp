#include "formats/dialect/plain_routes.hpp"

#include <fmt/core.h>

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

bool is_list_of_ids(const Json& value) {
  return value.is(Kind::array) &&
         std::ranges::all_of(value.children(), [](const Json& id) { return id.integer() >= 0; });
}

void read_completion(const Field& body, Request& request) {
  const Field prompt = body["prompt"].required();
  const auto is_one = [](const Json& it) {
    return !it.text().empty() || (it.first().given() && is_list_of_ids(it));
  };
  request.route = Route::completions;
  request.completion_prompts =
      is_one(prompt.json()) ? std::vector{prompt.json()} : prompt.json().children();
  if (request.completion_prompts.empty() || prompt.is(Kind::object) ||
      !std::ranges::all_of(request.completion_prompts, is_one)) {
    prompt.refuse("must be a text, token ids, or a list of those, and not empty");
    return;
  }
  request.completion_prompt = request.completion_prompts.front();

  refuse_if_used(body["suffix"], "put the model's fill-in tokens in prompt");
  if (body["best_of"].count(1) > body["n"].count(1).value_or(1))
    body["best_of"].refuse("must not be above n");
  request.echoes = body["echo"].boolean() == true;
  if (body["logprobs"].json().boolean() != false) request.top_logprobs = body["logprobs"].count(0);
  if (request.top_logprobs > max_top_logprobs)
    body["logprobs"].refuse(fmt::format("must be at most {}", max_top_logprobs));
  // vLLM reads null as "no limit" here.
  const bool has_limit = !body["max_tokens"].is(Kind::absent) || body["n_predict"].given();
  request.answer_limit = openai::read_answer_limit(body, request.echoes ? 0 : 1)
                             .value_or(has_limit ? max_token_count : default_completion_tokens);
  request.stop = read_stop(body["stop"]);
  request.logit_bias = openai::read_logit_bias(body["logit_bias"]);
  openai::read_format(body, request);
  if (request.echoes && request.has_output_format())
    body["echo"].refuse("cannot go with a format; leave one out");
  openai::read_streaming(body, request);
  sort_other_fields(body,
                    {"prompt", "max_tokens", "max_completion_tokens", "n_predict", "stop",
                     "logit_bias", "stream", "stream_options", "n", "echo", "logprobs"},
                    request, Formats::were_read);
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
    return it.is(Kind::string) || it.is(Kind::number) || is_list_of_ids(it);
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
  take_inputs(body,
              {"input", "encoding_format", "dimensions", "truncate_prompt_tokens",
               "truncation_side", "add_special_tokens", "embed_dtype", "endianness",
               "use_activation", "normalize", "embd_normalize"},
              request);
}

void read_rerank(const Field& body, Request& request) {
  body["query"].required().string();
  const std::vector<Field> documents = body["documents"].required().items(max_inputs);
  if (documents.empty()) body["documents"].refuse("must hold at least one text");
  for (const Field& document : documents) document.required().string();
  body["top_n"].count(0);
  body["return_documents"].boolean();
  request.route = Route::rerank;
  take_inputs(body,
              {"query", "documents", "top_n", "truncate_prompt_tokens", "truncation_side",
               "use_activation"},
              request);
  std::erase_if(request.inputs, [](const Json& it) { return it.integer() == 0; });  // vLLM's "all"
  std::erase(request.dropped, "return_documents");
}

void take_switches(const Field& body, FieldNames names, Request& request) {
  for (const std::string_view name : names) {
    if (const Json value = body[name].boolean_json(); value.given())
      request.inputs.push_back(value);
    std::erase(request.dropped, name);
  }
}

void read_tokenize(const Field& body, Request& request) {
  request.only_counts = request.wants_ids = true;
  if (body["messages"].given()) {
    openai::read_chat(body, request);
    request.stream = false;
    request.choices_per_prompt = 1;
    take_switches(body, {"add_generation_prompt", "continue_final_message", "return_token_strs"},
                  request);
    return;
  }
  request.route = Route::tokenize;
  refuse_if_used(body["tokens"], "send them to /detokenize");
  if (body["content"].string().given()) {  // llama.cpp's spelling, and its default
    refuse_if_used(body["with_pieces"], "send each id to /detokenize");
    if (body["parse_special"].boolean() == false) body["parse_special"].refuse("must be true");
    const bool adds_special = body["add_special"].boolean() == true;
    request.inputs = {json_member("prompt", body["content"].json().raw()),
                      json_member("add_special_tokens", adds_special ? "true" : "false")};
    return;
  }
  body["prompt"].required().string();
  take_inputs(body, {"prompt"}, request);
  take_switches(body, {"add_special_tokens", "return_token_strs"}, request);
}

void read_detokenize(const Field& body, Request& request) {
  request.only_counts = request.wants_ids = true;
  request.route = Route::tokenize;
  if (!is_list_of_ids(body["tokens"].required().json()))
    body["tokens"].refuse("must be a list of token ids");
  take_inputs(body, {"tokens"}, request);
}

class DocumentWriter final : public ReplyWriter {
 public:
  using ReplyWriter::ReplyWriter;

  std::string whole(const Output& output, Finish /*finish*/, const Tally& /*tally*/) override {
    return output.document;
  }
};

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
    std::optional<Error> mistake;  // The request has been checked.
    const Field asked(head.request.body, mistake);
    const std::vector<Json> documents = asked["documents"].json().children();
    const Json reply = Json::parse_or_absent(output.document);
    std::vector<Json> results =
        (reply["results"].given() ? reply["results"] : reply["data"]).children();
    std::ranges::sort(results, std::greater(),
                      [](const Json& it) { return it["relevance_score"].number(); });
    if (const auto top = asked["top_n"].count(0); top > 0 && top < std::ssize(results)) {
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

Result<Request> parse_tokenize(std::string body) {
  return read_body(std::move(body), read_tokenize, false);
}

Result<Request> parse_detokenize(std::string body) {
  return read_body(std::move(body), read_detokenize, false);
}

std::unique_ptr<ReplyWriter> document_writer(const ReplyHead& head) {
  return std::make_unique<DocumentWriter>(head);
}

std::unique_ptr<ReplyWriter> embedding_writer(const ReplyHead& head) {
  return std::make_unique<EmbeddingWriter>(head);
}

std::unique_ptr<ReplyWriter> rerank_writer(const ReplyHead& head) {
  return std::make_unique<RerankWriter>(head);
}

}  // namespace tazuna
