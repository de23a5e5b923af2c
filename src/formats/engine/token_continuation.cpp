#include "formats/engine/token_continuation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/util/text.hpp"
#include "formats/engine/chat_body.hpp"
#include "formats/engine/engine_error.hpp"
#include "formats/reasoning/markers.hpp"

namespace tazuna {
namespace {

// An answer that is labelled as thought can be told for one only if it reaches its own end.
constexpr Tokens mislabelled_answer_allowance = 2048;
// For one call on the raw route, where the context's size is not known. The next leg goes on.
constexpr Tokens max_tokens_in_unknown_context = 1024;

bool answer_needs_chat(const Prompt& prompt) {
  return !prompt.tools.empty() || prompt.has_output_format() || prompt.has_media();
}

}  // namespace

LegCapabilities capabilities_with_token_routes(const LegContext& context) {
  return capabilities_with_raw_route(context, answer_needs_chat(context.prompt));
}

TokenContinuation::TokenContinuation(const LegContext& for_context, LegOrder order,
                                     const TokenRoutes& routes)
    : RawContinuation(for_context, std::move(order),
                      {.chat_route = answer_needs_chat(for_context.prompt), .own_call = false}),
      routes_(routes),
      context_size_(for_context.context_size) {}

void TokenContinuation::on_reply(const HttpReply& reply) {
  if (reply.status == 429 || reply.status >= 500) {
    on_error_reply(reply);
  } else if (std::exchange(is_tokenizing_addition_, false)) {
    on_addition_tokenized(Json::parse_or_absent(reply.body));
  } else {
    RawContinuation::on_reply(reply);
  }
}

JsonObject TokenContinuation::chat_body(std::string_view ids, std::string_view final_message) {
  JsonObject body = base_body();
  body.raw("messages", messages_json(prompt_messages(context(), leg()), final_message))
      .forward("response_format", prompt().response_format);
  add_template_arguments(body, context(), leg());
  if (!ids.empty()) routes_.add_prompt_ids(body, ids);
  // With no parser in the engine, the gateway must see the markers itself.
  if (context().probed.thinks && !context().probed.labels_thought) keep_special_tokens(body);
  add_tools(body, context());
  if (prompt().lost_all_tools) body.text("tool_choice", "none");
  add_constraint(body, context());
  add_logprobs(body, prompt());
  add_max_tokens(body);
  return body;
}

bool TokenContinuation::may_mislabel_thought() {
  const ProbedCapabilities& can = context().probed;
  if (!leg().thinks) return format().template_opens_when_off;
  const bool inlines_thoughts =
      can.history.thoughts == HistoryForm::inline_text && prompt().is_tool_round();
  return format().template_opens || (can.continues_thought && !prompt().tools.empty() &&
                                     (inlines_thoughts || prompt().mentions(format().close)));
}

Expectation TokenContinuation::chat_expectation() {
  Expectation expectation = usual_expectation();
  if (prefills_answer()) {
    // The deepseek_r1 parsers do not look at the prompt.
    expectation.labels_may_lie = true;
    if (leg().max_tokens) *leg().max_tokens += mislabelled_answer_allowance;
  } else if (has_unlabelled_thought_) {
    expectation.start = Expectation::Start::open_thought;
  } else if (leg().goal == Goal::start && may_mislabel_thought()) {
    expectation.halt = Expectation::Halt::at_answer_without_thought;
  }
  return expectation;
}

void TokenContinuation::on_output_end(const StreamReader& reader) {
  if (!reader.halted() || is_on_raw_route()) {
    RawContinuation::on_output_end(reader);
  } else if (capabilities_with_token_routes(context()).continues_thought) {
    start_over_on_raw_route();  // The markers can be seen there.
  } else {
    has_unlabelled_thought_ = true;
  }
}

std::optional<TokenContinuation::Ids> TokenContinuation::ids_in(const Json& reply) {
  const auto count = token_count(reply["count"]);
  if (!count || !reply["tokens"].is(Json::Kind::array)) return std::nullopt;
  return Ids{std::string(trim(reply["tokens"].raw(), "[] \t\r\n")), *count};
}

HttpCall TokenContinuation::rendering_call() {
  if (rendered_ids_) {
    return routes_.detokenize_ids(context().upstream, fmt::format("[{}]", rendered_ids_->list));
  }
  // Some templates render the format too.
  JsonObject body = rendering_body(context(), leg());
  body.forward("response_format", prompt().response_format);
  return routes_.tokenize_chat(context().upstream, std::move(body));
}

void TokenContinuation::on_rendering(const HttpReply& reply) {
  const Json body = Json::parse_or_absent(reply.body);
  if (rendered_ids_ && !body[routes_.text_member].text().empty()) {
    set_rendered(std::string(body[routes_.text_member].text()));
  } else if (!rendered_ids_ && ids_in(body)) {
    rendered_ids_ = ids_in(body);
    if (!context_size_) context_size_ = token_count(body["max_model_len"]);
    if (room() <= 0) end(prompt_too_long(context_size_));
  } else {
    end(read_engine_error(400, body, context(), false));
  }
}

void TokenContinuation::on_addition_tokenized(const Json& reply) {
  const auto ids = ids_in(reply);
  if (!ids) {
    end(read_engine_error(400, reply, context(), false));
    return;
  }
  addition_ids_ = *ids;
  if (room() <= 0) end(prompt_too_long(context_size_));
}

Tokens TokenContinuation::room() const {
  if (!context_size_) return max_tokens_in_unknown_context;
  return *context_size_ - rendered_ids_->count - addition_ids_.count - routes_.reserved_tokens;
}

HttpCall TokenContinuation::continuing_call(const std::string& addition, Expectation expectation) {
  if (std::exchange(addition_, addition) != addition) {
    is_tokenizing_addition_ = true;
    return routes_.tokenize_text(context().upstream, addition);
  }
  const std::string ids = fmt::format("[{}{}{}]", rendered_ids_->list,
                                      addition_ids_.count > 0 ? "," : "", addition_ids_.list);
  if (!is_on_raw_route()) return chat_call_with(ids);

  // The raw route stops at 16 tokens unless given a limit, and refuses one that does not fit.
  JsonObject body = base_body();
  body.raw("prompt", ids).number("max_tokens", std::min(room(), leg().max_tokens.value_or(room())));
  keep_special_tokens(body);
  if (prompt().top_logprobs) body.number("logprobs", *prompt().top_logprobs);
  return generate("/v1/completions", body, std::move(expectation));
}

}  // namespace tazuna
