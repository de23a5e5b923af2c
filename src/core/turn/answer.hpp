#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/chat/leg.hpp"
#include "base/chat/model_text.hpp"
#include "base/chat/prompt.hpp"
#include "base/chat/transcript.hpp"

namespace tazuna {

// A turn's answer and tool calls, held to the client's stop strings and to the limit.
class Answer {
 public:
  enum class Added : std::uint8_t { only_blanks, more, stop_string, up_to_limit };

  Answer(const Prompt& prompt, std::optional<Tokens> limit);
  void resume(const Transcript& transcript);

  Added add(Delta delta);
  void add_markup_tokens(Tokens tokens) { markup_tokens_ += tokens; }
  // Keeps the first `kept_bytes` of the text, and puts `rest` after them.
  void replace_end(std::size_t kept_bytes, std::string_view rest = {});
  // The calls have passed their checks, so their tokens are the answer's.
  void count_calls() { tokens_ += std::exchange(call_tokens_, 0); }
  // A half-written call cannot be continued. It is generated again, and counted then.
  void drop_unfinished_call() { call_tokens_ = 0; }
  // What ended a rejected answer does not end the next.
  void reopen();
  void clear();

  const ModelText& written() const { return written_; }
  const std::string& text() const { return written_.text; }
  // Less an end that may yet become a stop string.
  std::string_view settled_text() const;
  std::vector<ToolCall>& calls() { return calls_; }
  const std::vector<ToolCall>& calls() const { return calls_; }
  const std::vector<Logprob>& logprobs() const { return logprobs_; }
  const std::string& stop_string() const { return stop_string_; }
  // After a prefill or a raw prompt, blanks count as text, and the model may add nothing.
  bool continues_prefill() const { return continues_prefill_; }

  Tokens tokens() const { return tokens_; }
  Tokens call_tokens() const { return call_tokens_; }
  Tokens markup_tokens() const { return markup_tokens_; }
  Tokens tokens_left() const { return limit_ - tokens_ - call_tokens_; }

 private:
  void add_logprobs(std::vector<Logprob> logprobs, std::size_t added_bytes);

  std::vector<std::string> stops_;
  Tokens limit_;
  bool continues_prefill_;
  ModelText written_;
  std::vector<ToolCall> calls_;
  std::vector<Logprob> logprobs_;
  std::string stop_string_;
  Tokens tokens_ = 0;
  Tokens call_tokens_ = 0;  // of calls that are held
  Tokens markup_tokens_ = 0;
};

}  // namespace tazuna
