#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/wire/json_writer.hpp"
#include "formats/engine/adapter.hpp"

// For engines that show a prompt only as token ids, and take one in that form: vLLM and SGLang.

namespace tazuna {

// How one of them spells that.
struct TokenRoutes {
  std::string_view tokenize;
  std::string_view detokenize;
  std::string_view text_member;  // of the second's reply
  bool drops_special_tokens;     // when it detokenizes, unless it is told not to
  bool streams_token_ids;        // with `return_token_ids`, which the other refuses in a stream
  Tokens reserved_tokens = 0;    // at least as much of the context as a request may not use
  // Puts a prompt's ids into the body of a chat call.
  void (*add_prompt_ids)(JsonObject& body, std::string_view ids);

  HttpCall tokenize_chat(std::string_view upstream, JsonObject chat_body) const;
  HttpCall tokenize_text(std::string_view upstream, std::string_view text) const;
  HttpCall detokenize_ids(std::string_view upstream, std::string_view ids) const;
};

// Makes an engine show the markers that are special tokens, just as they were written.
void keep_special_tokens(JsonObject& body);

// A probe's calls to such an engine.
class TokenProbe {
 public:
  TokenProbe(ProbeCalls& calls, const TokenRoutes& routes, const std::string& upstream);

  ProbedCapabilities examine(const ReasoningSettings& configured);
  std::string prompt_of(JsonObject chat_body);

 private:
  JsonObject body_for(const Conversation& conversation) const;
  Json ids_of(std::string_view text);
  Json ids_of_chat(JsonObject chat_body);
  std::string text_of(std::string_view ids);
  bool reads_markers_from_text();
  Sample generate(const Conversation& conversation);

  ProbeCalls& calls_;
  const TokenRoutes& routes_;
  const std::string& upstream_;
  bool takes_effort_field_ = false;
  bool takes_prompt_ids_ = false;
};

// Counts a prompt with the first of the routes.
std::unique_ptr<Counting> count_by_tokenizing(const TokenRoutes& routes, const LegContext& context,
                                              const LegOrder& leg);

}  // namespace tazuna
