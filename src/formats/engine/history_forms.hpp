#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/chat/prompt.hpp"
#include "formats/reasoning/conversations.hpp"
#include "formats/reasoning/reasoning_format.hpp"

// Some chat templates leave a tool loop's earlier calls, results or thoughts out of the prompt, and
// say nothing. The model then repeats its call. This finds that out, and writes them as text.

namespace tazuna {

enum class HistoryForm : std::uint8_t {
  fields,         // the template renders it from the message's own field
  inline_text,    // it reaches the prompt only as part of the message's text
  before_result,  // a thought that does so only in the text of the tool's result
  dropped,        // it reaches the prompt in no way
};

enum class CallIdForm : std::uint8_t {
  any,
  nine_characters,  // letters or digits, as Mistral's templates demand
  with_name,        // functions.NAME:N, since Kimi's have no other place for the name
};

struct HistoryForms {
  HistoryForm calls = HistoryForm::fields;
  HistoryForm results = HistoryForm::fields;
  HistoryForm thoughts = HistoryForm::fields;
  CallIdForm call_ids = CallIdForm::any;
  bool takes_later_system = true;  // a system message that is not the first message

  bool operator==(const HistoryForms&) const = default;
};

// Gives each call the id that the model needs, and moves into each message's text whatever must go
// there. Thoughts move only in the running loop.
void write_history(std::vector<Message>& messages, const HistoryForms& forms,
                   const ReasoningFormat& format);
// Puts a thought before the text of a message that is not the model's.
void add_earlier_thought(Message& message, std::string_view thought);

// Has one tool round rendered, and again with whatever went missing written in the next form.
HistoryForms derive_history_forms(const Render& render, const ReasoningFormat& format);

}  // namespace tazuna
