#pragma once

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "base/chat/prompt.hpp"
#include "formats/reasoning/reasoning_format.hpp"

// Some chat templates leave a tool loop's earlier calls, results or thoughts out of the prompt, and
// say nothing. The model then repeats its call. This finds that out, and writes them as text.

namespace tazuna {

enum class HistoryForm : std::uint8_t {
  fields,       // the template renders it from the message's own field
  inline_text,  // it reaches the prompt only as part of the message's text
  dropped,      // it reaches the prompt in neither way
};

struct HistoryForms {
  HistoryForm calls = HistoryForm::fields;
  HistoryForm results = HistoryForm::fields;
  HistoryForm thoughts = HistoryForm::fields;

  bool operator==(const HistoryForms&) const = default;
};

// Moves into each message's text whatever must go there. Thoughts move only in the running loop.
void write_history_inline(std::vector<Message>& messages, const HistoryForms& forms,
                          const ReasoningFormat& format);

// Has one tool round rendered, and once more with whatever went missing written inline.
class HistoryProbe {
 public:
  // A thought is written inline only if the model was seen to use that format.
  HistoryProbe(ReasoningFormat format, bool model_uses_format)
      : format_(std::move(format)), model_uses_format_(model_uses_format) {}

  // In OpenAI's format, to be sent beside the conversation.
  static constexpr std::string_view tools_json =
      R"([{"type":"function","function":{"name":"probe","description":"A probe.",)"
      R"("parameters":{"type":"object","properties":{"q":{"type":"string","description":"Q"}}}}}])";

  bool is_done() const { return is_done_; }
  std::vector<Message> conversation() const;
  // An empty prompt means that the engine would not render it.
  void learn(std::string_view prompt);
  const HistoryForms& forms() const { return forms_; }

 private:
  ReasoningFormat format_;
  bool model_uses_format_;
  bool is_done_ = false;
  HistoryForms forms_;
};

}  // namespace tazuna
