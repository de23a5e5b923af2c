#include "core/turn/client_output.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "base/util/text.hpp"

namespace tazuna {
namespace {

// The end of the client's prefill, in which a match or a call could begin.
std::string lead_in_of(const Prompt& prompt) {
  constexpr std::size_t max_lead_in_bytes = std::size_t{64} << 10;
  return std::string(utf8_tail(prompt.prefill, max_lead_in_bytes));
}

// Returns whether that was all of it.
bool take_new(std::string_view text, std::size_t& sent, std::size_t max_bytes, std::string& out) {
  out = utf8_head(text.substr(sent), max_bytes);
  sent += out.size();
  return sent == text.size();
}

}  // namespace

// An answer in a format is data, and a raw completion is outside tool policy, so neither holds
// calls.
ClientOutput::ClientOutput(const Guards& guards, const Prompt& prompt)
    : thought_(guards.rules.filters),
      answer_(guards.rules.filters, lead_in_of(prompt)),
      text_calls_(guards.runs_text_calls, lead_in_of(prompt)),
      finds_calls_(prompt.route == Route::chat &&
                   (!prompt.has_output_format() || guards.runs_text_calls)),
      client_takes_calls_(!prompt.tools.empty()) {}

void ClientOutput::pass_answer(std::string_view answer, bool whole) {
  if (finds_calls_ && !whole) answer = answer.substr(0, text_calls_.clear_bytes(answer));
  answer_.feed(answer, whole);
}

void ClientOutput::end_with_line(std::string_view line) {
  last_line_ = line.empty() ? "" : "\n\n" + std::string(line);
}

bool ClientOutput::holds_call(const Answer& answer) {
  return finds_calls_ && text_calls_.clear_bytes(answer.text()) < answer.text().size();
}

std::vector<TextCall> ClientOutput::text_calls(std::string_view answer,
                                               const Guards& guards) const {
  if (!finds_calls_) return {};
  std::vector<TextCall> calls = text_calls_.calls_in(answer, guards);
  if (!client_takes_calls_) {
    for (TextCall& call : calls) call.markup.reset();
  }
  return calls;
}

void ClientOutput::drop_text_calls(Answer& answer) {
  std::string text = answer.text();
  if (finds_calls_) text_calls_.cut_held(text);
  answer.replace_end(text.size());
}

void ClientOutput::drop_answer() {
  answer_.clear();
  text_calls_.clear();
}

Output ClientOutput::take(std::size_t max_bytes, bool with_answer, const Answer& answer,
                          bool is_whole) {
  Output output;
  if (!take_new(thought_.text(), sent_thought_bytes_, max_bytes, output.thought) || !with_answer) {
    return output;
  }
  const bool is_end =
      take_new(answer_.text(), sent_answer_bytes_, max_bytes, output.answer) && is_whole;
  for (const Logprob& token :
       std::span(answer.logprobs()).subspan(std::min(sent_logprobs_, answer.logprobs().size()))) {
    if (token.end > (is_end ? answer.text().size() : sent_answer_bytes_)) break;
    output.logprobs.push_back(token);
    ++sent_logprobs_;
  }
  if (is_end && !std::exchange(sent_end_, true)) {
    output.answer += last_line_;
    output.calls = answer.calls();
  }
  return output;
}

}  // namespace tazuna
