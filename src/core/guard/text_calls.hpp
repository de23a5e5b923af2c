#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/chat/guards.hpp"
#include "base/chat/transcript.hpp"
#include "core/guard/lead_in.hpp"

namespace tazuna {

struct TextCall {
  ToolCall call;  // a malformed one has no arguments
  // Where it stands in the answer, if it is the model's own markup and is plainly meant as a call.
  std::optional<Span> markup = {};
};

// Finds tool calls that an answer writes as text, for a client that would run them: Continue's
// blocks, and a model's own markup where the engine let it through.
class TextCalls {
 public:
  explicit TextCalls(bool in_continue_syntax, std::string lead_in = {})
      : in_continue_syntax_(in_continue_syntax), lead_in_(std::move(lead_in)) {}

  // As in ReasoningFormat::call_opening. The common forms are always looked for.
  void add_opening(std::optional<StreamPattern> opening) { own_opening_ = std::move(opening); }

  // How much of the answer so far can be sent. From a call's start on, all is held.
  std::size_t clear_bytes(std::string_view answer);
  // The calls in the held part of a whole answer.
  std::vector<TextCall> calls_in(std::string_view written, const Guards& guards) const;

  void cut_held(std::string& answer);
  void clear();

 private:
  // Markup inside Markdown code is spoken of, not used.
  class CodeWatch {
   public:
    bool is_in_code(std::string_view text, std::size_t place);

   private:
    void end_run(std::size_t length);

    std::size_t read_ = 0;
    std::size_t line_start_ = 0;
    std::size_t run_ = 0;  // of backticks, just before read_
    std::size_t open_run_ = 0;
    bool line_is_blank_ = true;
    bool run_begins_line_ = false;
    bool in_fence_ = false;
  };

  enum class Form : std::uint8_t { common_markup, own_markup, continue_block };
  struct Opening {
    StreamPattern::Found found;
    Form form = Form::common_markup;
  };

  Opening next_opening(std::string_view answer, std::size_t from, bool whole) const;
  static ToolCall take_call(Form form, std::string_view& text, std::size_t opening_bytes);

  bool in_continue_syntax_;
  std::optional<StreamPattern> own_opening_;
  LeadIn lead_in_;
  std::size_t clear_ = 0;
  std::size_t released_ = 0;  // the most that was ever clear, which cannot be taken back
  bool holding_ = false;
  CodeWatch code_;
};

}  // namespace tazuna
