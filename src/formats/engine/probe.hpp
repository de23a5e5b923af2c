#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "base/wire/json.hpp"
#include "formats/config/settings.hpp"
#include "formats/engine/chunk.hpp"
#include "formats/engine/history_forms.hpp"
#include "formats/engine/script.hpp"
#include "formats/reasoning/derive.hpp"

namespace tazuna {

// How a closed thought is put into a final assistant message so that it reaches the prompt.
enum class PrefillForm : std::uint8_t { none, fields, fields_and_blank, inline_tags };

// The blanks around a thought that an engine writes into a prompt itself, or takes out of the
// output.
struct EngineBlanks {
  std::string after_open = {};
  std::string before_close = {};
  std::string after_close = {};
};

// What a probe found that an engine can do with one model. No version number promises it.
struct ProbedCapabilities {
  ReasoningFormat format = {};
  bool thinks = false;          // the model was seen to, or its template begins a thought
  bool labels_thought = false;  // the engine's parser was seen to
  bool writes_markers = false;  // the gateway can add them to a prompt
  bool continues_thought = false;
  bool continues_answer = false;
  PrefillForm form = PrefillForm::none;
  EngineBlanks blanks = {};
  HistoryForms history = {};
  std::optional<Tokens> context_size = {};  // where only a loaded model shows it

  // Each of these is known of only some kinds of engine.
  bool takes_prompt_ids = false;    // its chat route can be given the prompt itself
  bool takes_effort_field = false;  // it has reasoning_effort beside chat_template_kwargs
  bool drops_open = false;          // it leaves the opening marker out before a given thought
  bool may_be_asked_to_think = false;
  std::optional<std::int64_t> close_id = {};  // if the closing marker is one token
};

// The calls that a probe has made so far, with their replies.
class ProbeCalls {
 public:
  // The body of the reply, if that was a 200. It is empty too for a call that has yet to be made.
  std::string_view text(HttpCall call);
  Json json(HttpCall call) { return Json::parse_or_absent(std::string(text(std::move(call)))); }

 private:
  friend class Probe;

  std::map<std::pair<std::string, std::string>, std::string> replies_;
  std::optional<HttpCall> first_unanswered_;
};

// An adapter's probe is a plain function, which reads as if each call were answered at once.
using Examine = ProbedCapabilities(ProbeCalls& calls, const std::string& upstream,
                                   const ReasoningSettings& configured);

// Runs such a function again after each reply, until it makes no new call.
class Probe final : public Script {
 public:
  enum class Outcome : std::uint8_t {
    reliable,
    unreliable,   // an error may be the template's lasting answer, or passing trouble
    turned_away,  // the engine is overloaded or loading
  };

  Probe(Examine* examine, std::string upstream, ReasoningSettings configured = {})
      : examine_(examine), upstream_(std::move(upstream)), configured_(std::move(configured)) {}

  std::optional<HttpCall> next_call() override;
  void on_reply(const HttpReply& reply) override;

  const ProbedCapabilities& probed() const { return found_; }
  Outcome outcome() const;

 private:
  Examine* examine_;
  std::string upstream_;
  ReasoningSettings configured_;
  ProbeCalls calls_;
  ProbedCapabilities found_;
  bool was_turned_away_ = false;
  bool was_key_refused_ = false;
  bool is_repeating_ = false;
  bool saw_server_error_ = false;
};

// Enough for any opening marker, and a word of thought.
inline constexpr Tokens sample_tokens = 12;

// What all engines that can render a prompt have in common. If this one would not,
// `continues_answer` is false.
ProbedCapabilities examine_template(const Render& render, const Generate& generate,
                                    const ReasoningSettings& configured);
// The events of a streamed reply that was read whole.
std::vector<Json> events_in(std::string_view stream, const ChunkFormat& chunks);
Sample sample_in(const std::vector<Json>& events, const ChunkFormat& chunks);

}  // namespace tazuna
