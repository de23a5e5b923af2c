#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/wire/json_writer.hpp"
#include "formats/engine/adapter.hpp"

// How prompts are seen and built on vLLM, for its probe and its legs.

namespace tazuna::vllm {

// vLLM shows the prompt for a chat body only as ids, so reading it takes two calls.
class Rendering {
 public:
  Rendering(std::string upstream, JsonObject chat_body);

  std::optional<HttpCall> next_call() const;
  void on_reply(const HttpReply& reply);
  // Nothing, if the engine would not render it.
  const std::optional<std::string>& prompt() const { return prompt_; }

 private:
  std::string upstream_;
  std::optional<HttpCall> next_;
  std::optional<std::string> prompt_;
};

HttpCall tokenize_text(std::string_view upstream, std::string_view text);

// A final assistant message with a closed thought, and the fields that make the model go on from
// it.
std::string prefill(PrefillForm form, const LegOrder& leg, const ProbedCapabilities& probed);
void add_continuation(JsonObject& body);

std::unique_ptr<Probe> probe(const std::string& upstream);

}  // namespace tazuna::vllm
