#include "core/turn/answer.hpp"

#include <algorithm>
#include <iterator>

#include "base/util/text.hpp"
#include "core/guard/stop.hpp"

namespace tazuna {
namespace {

// A chunk of several tokens can pass the limit. Their bounds are unknown, so it is cut in
// proportion, at a space if there is one.
std::string_view first_tokens(std::string_view text, Tokens wanted, Tokens all) {
  constexpr std::size_t max_character_bytes = 4;
  const auto bytes = static_cast<std::size_t>(((std::ssize(text) * wanted) + all - 1) / all);
  const auto space = text.rfind(' ', bytes + 1);
  if (space != std::string_view::npos && space > 0) return text.substr(0, space);
  return utf8_head(text, std::max(bytes, max_character_bytes));
}

}  // namespace

Answer::Answer(const Prompt& prompt, std::optional<Tokens> limit)
    : stops_(prompt.stop),
      limit_(limit.value_or(max_token_count)),
      continues_prefill_(prompt.route == Route::completions || !prompt.prefill.empty()) {}

void Answer::resume(const Transcript& transcript) {
  written_ = {transcript.answer_lead, transcript.answer};
  calls_ = transcript.calls;
  logprobs_ = transcript.logprobs;
  tokens_ = transcript.answer_tokens;
  markup_tokens_ = transcript.markup_tokens;
}

Answer::Added Answer::add(Delta delta) {
  const Tokens left = tokens_left();
  if (delta.answer_tokens > left && !delta.calling) {
    delta.answer = std::string(first_tokens(delta.answer, left, delta.answer_tokens));
    delta.answer_tokens = left;
    delta.logprobs.clear();
  }
  const std::size_t before = text().size();
  if (continues_prefill_) {
    written_.text += delta.answer;
  } else {
    written_.append(delta.answer);
  }
  add_logprobs(std::move(delta.logprobs), text().size() - before);
  if (text().size() == before && !delta.calling) {
    markup_tokens_ += delta.answer_tokens;
    return Added::only_blanks;
  }
  Tokens& counted = delta.calling ? call_tokens_ : tokens_;
  counted += delta.answer_tokens;

  if (const auto stop = find_stop(text(), before, stops_)) {
    stop_string_ = stop->of(text());
    const bool leaves_blanks = !continues_prefill_ && trim(Span{0, stop->start}.of(text())).empty();
    written_.text.resize(leaves_blanks ? 0 : stop->start);
    return Added::stop_string;
  }
  const bool is_full = delta.answer_tokens >= left || text().size() > max_text_bytes;
  return is_full ? Added::up_to_limit : Added::more;
}

// Keeps only those that spell the text that was added, so none of a thought's.
void Answer::add_logprobs(std::vector<Logprob> logprobs, std::size_t added_bytes) {
  std::size_t end = text().size();
  const std::size_t start = end - added_bytes;
  auto first = logprobs.end();
  while (first != logprobs.begin() && end > start && first[-1].bytes <= end - start) {
    (--first)->end = end;
    end -= first->bytes;
  }
  std::move(first, logprobs.end(), std::back_inserter(logprobs_));
}

void Answer::replace_end(std::size_t kept_bytes, std::string_view rest) {
  written_.text.resize(kept_bytes);
  written_.text += rest;
  std::erase_if(logprobs_, [&](const Logprob& it) { return it.end > kept_bytes; });
}

void Answer::reopen() {
  calls_.clear();
  stop_string_.clear();
}

void Answer::clear() {
  written_ = {};
  logprobs_.clear();
  tokens_ = markup_tokens_ = 0;
}

std::string_view Answer::settled_text() const {
  return std::string_view(text()).substr(0, text().size() - held_for_stop(text(), stops_));
}

}  // namespace tazuna
