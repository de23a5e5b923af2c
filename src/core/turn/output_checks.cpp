#include "core/turn/output_checks.hpp"

#include <algorithm>
#include <utility>

#include "base/util/text.hpp"
#include "base/wire/json_strings.hpp"
#include "formats/reasoning/control_tokens.hpp"

namespace tazuna {
namespace {

// The arguments are checked as the client will get them, with their control tokens restored.
std::optional<Objection> check_calls(const Guards& guards, std::vector<ToolCall>& calls,
                                     std::vector<TextCall>& text_calls, bool gives_advice) {
  const auto object_to = [&](ToolCall& call) {
    call.arguments =
        change_strings(call.arguments, [](std::string_view it) { return restore(it); });
    auto objection = check_call(guards, call);
    if (objection && objection->is_advice && !gives_advice) objection.reset();
    return objection;
  };
  for (ToolCall& call : calls) {
    if (auto objection = object_to(call)) return objection;
  }
  for (TextCall& written : text_calls) {
    if (auto objection = object_to(written.call)) return objection;
  }
  return std::nullopt;
}

}  // namespace

OutputChecks::OutputChecks(const Prompt& prompt)
    : has_format_(prompt.has_output_format()),
      schema_(prompt.answer_schema()),
      constraint_(prompt.constraint),
      takes_one_call_(prompt.parallel_tool_calls.boolean() == false) {}

OutputChecks::Verdict OutputChecks::check(const Guards& guards, Finish finish, Answer& answer,
                                          ClientOutput& output) const {
  std::vector<TextCall> text_calls = output.text_calls(answer.text(), guards);
  const bool has_markup =
      std::ranges::any_of(text_calls, [](const TextCall& it) { return it.markup.has_value(); });
  auto objection = check_calls(guards, answer.calls(), text_calls, gives_advice_);

  const bool was_cut = finish == Finish::length || finish == Finish::content_filter;
  if (was_cut && (objection || has_markup)) {
    output.drop_text_calls(answer);
  } else if (objection) {
    return {finish, std::move(objection)};
  } else if (has_markup) {
    take_calls_from_text(std::move(text_calls), answer);
    finish = Finish::tool_calls;
  }

  if (was_cut || !answer.stop_string().empty()) {
    output.pass_cut_answer(answer);
  } else {
    output.pass_answer(answer.text(), true);
  }
  if (!has_format_ || output.blocked()) return {finish};
  const bool must_fit =
      finish == Finish::stop || (finish == Finish::tool_calls && Json::parse(answer.text()));
  if (!must_fit) return {finish};
  return {finish, constraint_ ? check_constrained_answer(*constraint_, restore(answer.text()))
                              : check_json_answer(guards, schema_, answer.text(), output.answer())};
}

// An engine lets a model's markup through when it has no parser for it. What stands before the
// first call may have been sent, so only the text after that is tidied.
void OutputChecks::take_calls_from_text(std::vector<TextCall> text_calls, Answer& answer) const {
  std::erase_if(text_calls, [](const TextCall& it) { return !it.markup; });
  const std::size_t start = text_calls.front().markup->start;
  std::string rest;
  std::size_t copied = start;
  for (TextCall& written : text_calls) {
    rest += Span{copied, written.markup->start}.of(answer.text());
    copied = written.markup->end;
    if (!takes_one_call_ || answer.calls().empty())
      answer.calls().push_back(std::move(written.call));
  }
  rest.append(answer.text(), copied);
  answer.replace_end(start, trim(rest));
}

}  // namespace tazuna
