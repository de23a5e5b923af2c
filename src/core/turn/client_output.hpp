#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/chat/guards.hpp"
#include "base/chat/prompt.hpp"
#include "base/chat/transcript.hpp"
#include "core/guard/stream_redactor.hpp"
#include "core/guard/text_calls.hpp"
#include "core/turn/answer.hpp"
#include "formats/reasoning/reasoning_format.hpp"

namespace tazuna {

// The way from a transcript to its client, through filters whose state outlives legs. The engine
// writes on however slowly the client reads.
class ClientOutput {
 public:
  ClientOutput(const Guards& guards, const Prompt& prompt);

  // Each takes all of its text so far. An answer that is `whole` has had its calls checked.
  void pass_thought(std::string_view thought, bool whole) { thought_.feed(thought, whole); }
  void pass_answer(std::string_view answer, bool whole);
  // In place of the last of those, for text that a limit or a stop string has cut short.
  void pass_cut_thought(std::string_view thought) { thought_.cut(thought); }
  void pass_cut_answer(const Answer& answer) { answer_.cut(answer.text(), answer.stop_string()); }

  // The gateway's own words, after a whole answer. An empty line is none.
  void end_with_line(std::string_view line);

  // Calls in this model's own markup are then found too.
  void watch_for_calls(const ReasoningFormat& format) {
    text_calls_.add_opening(format.call_opening);
  }
  // Whether some of the answer is held for looking like a call.
  bool holds_call(const Answer& answer);
  // The calls that a whole answer writes as text. They have their `markup` only if the client
  // declared `tools`, and so can take them as real calls.
  std::vector<TextCall> text_calls(std::string_view answer, const Guards& guards) const;
  // Cuts off the answer's part that is held for looking like a call.
  void drop_text_calls(Answer& answer);
  // Only while none of it has been sent.
  void drop_thought() { thought_.clear(); }
  void drop_answer();

  // About `max_bytes` of what is new: thought, then answer if it may go, then all calls together.
  Output take(std::size_t max_bytes, bool with_answer, const Answer& answer, bool is_whole);

  const std::string& thought() const { return thought_.text(); }
  const std::string& answer() const { return answer_.text(); }
  const std::string& last_line() const { return last_line_; }
  bool blocked() const { return thought_.blocked() || answer_.blocked(); }
  int redactions() const { return thought_.redactions() + answer_.redactions(); }
  bool has_sent_answer() const { return sent_answer_bytes_ > 0; }
  bool has_sent_text() const { return sent_thought_bytes_ > 0 || has_sent_answer(); }

 private:
  StreamRedactor thought_;
  StreamRedactor answer_;
  TextCalls text_calls_;
  std::string last_line_;  // with the blank line before it
  bool finds_calls_;
  bool client_takes_calls_;
  std::size_t sent_thought_bytes_ = 0;
  std::size_t sent_answer_bytes_ = 0;
  std::size_t sent_logprobs_ = 0;
  bool sent_end_ = false;
};

}  // namespace tazuna
