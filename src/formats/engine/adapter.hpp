#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/chat/leg.hpp"
#include "base/chat/prompt.hpp"
#include "formats/config/settings.hpp"
#include "formats/engine/chunk.hpp"
#include "formats/engine/history_forms.hpp"
#include "formats/engine/script.hpp"
#include "formats/reasoning/thought_blanks.hpp"

namespace tazuna {

// How a closed thought is put into a final assistant message so that it reaches the prompt.
enum class PrefillForm : std::uint8_t { none, fields, fields_and_blank, inline_tags };

// What a probe found that an engine can do with one model. No version number promises it.
struct ProbedCapabilities {
  bool continues_thought = false;
  bool continues_answer = false;
  PrefillForm form = PrefillForm::none;
  bool opens_thought = false;               // the template writes the opening marker itself
  bool opens_thought_when_off = false;      // it does so even with thinking switched off
  bool thinks = false;                      // for Ollama, which refuses to be asked otherwise
  std::optional<Tokens> context_size = {};  // where only a loaded model shows it
  ThoughtBlanks blanks = {};
  HistoryForms history = {};
  ReasoningFormat format = think_tags();
};

// What every leg of a turn has in common on one engine.
struct LegContext {
  const Prompt& prompt;
  const EngineSettings& engine;
  std::string upstream;
  ProbedCapabilities probed = {};
  std::optional<Tokens> context_size = {};
  Priority priority = Priority::normal;
  std::string cache_salt = {};  // none, if the user shares the cache
  EngineKind kind = EngineKind::openai;
};

class Probe : public Script {
 public:
  enum class Outcome : std::uint8_t {
    reliable,
    unreliable,   // an error may be the template's lasting answer, or passing trouble
    turned_away,  // the engine is overloaded or loading
  };

  void on_reply(const HttpReply& reply) final;

  const ProbedCapabilities& probed() const { return found; }
  Outcome outcome() const { return outcome_; }

 protected:
  virtual void learn(const HttpReply& reply) = 0;
  // Whether the template may rightly refuse the last question. Engines report that as a 500.
  virtual bool may_be_refused() const { return false; }

  ProbedCapabilities found;

 private:
  Outcome outcome_ = Outcome::reliable;
};

class LegScript : public Script {
 public:
  // What the engine produced since this was last asked.
  virtual std::vector<Delta> take_deltas() = 0;
  // One for each call that generates, so far.
  virtual std::span<const CallUsage> usage() const = 0;
  // Once, when next_call() has nothing more.
  virtual Ending take_ending() = 0;
};

// Has an engine count something, such as a prompt's tokens. It takes no slot.
class Counting : public Script {
 public:
  std::optional<Tokens> count() const { return counted; }

 protected:
  std::optional<Tokens> counted;
};

// What `tazuna doctor` tells the operator to do about each kind of finding.
struct Fixes {
  std::string_view reasoning;
  std::string_view continuation;
  std::string_view tools;
  std::string_view context;
  std::string_view key;
  std::string_view own_template = {};  // how to give one; "that renders …" follows
  std::string_view keyless_chat = {};
};

// A raw completion, in OpenAI's format.
std::unique_ptr<LegScript> usual_completion_leg(const LegContext& context, LegOrder leg);

// How an engine shows what kind it is.
struct Recognition {
  std::string_view owner = {};  // the `owned_by` of its models
  // For an engine that has no such name: a path that only it serves, and a member of that reply.
  std::string_view path = {};
  std::string_view member = {};
};

// What is asked after the list of models, at each check.
struct HealthCheck {
  std::string_view path = {};
  bool needs_key = false;
  std::string_view slots_member = {};  // of the reply, if it gives the number of slots
  std::string_view model_member = {};  // of the reply, if it names the file that is loaded
};

// Whose fault an error is, where the engine's words say otherwise than its status.
enum class Blame : std::uint8_t { by_status, request, model, engine };

// All that the gateway knows about one kind of engine. Each kind has a folder beside this file.
struct Adapter {
  EngineKind kind;
  Recognition recognition = {};
  HealthCheck health = {};
  // Of a listed model: the member that differs when other weights are served under its name.
  std::string_view identity_member = {};
  int default_slots;
  ChunkFormat chunks;
  Blame (*blame)(std::string_view error_message);

  std::unique_ptr<Probe> (*probe)(const std::string& upstream);
  LegCapabilities (*capabilities)(const LegContext& context);
  std::unique_ptr<LegScript> (*leg)(const LegContext& context, LegOrder leg);
  std::unique_ptr<LegScript> (*completion_leg)(const LegContext& context,
                                               LegOrder leg) = usual_completion_leg;
  std::unique_ptr<Counting> (*count_prompt)(const LegContext& context,
                                            const LegOrder& leg) = nullptr;
  // For an engine whose cache belongs to a slot, which stays busy for a moment after a hang-up.
  std::unique_ptr<Counting> (*count_busy_slots)(std::string_view upstream) = nullptr;
  // For an engine that can get stuck while it looks healthy: the call to make after a stall.
  HttpCall (*revive)(std::string_view upstream) = nullptr;
  bool takes_cache_salt = false;

  // For `tazuna doctor`.
  std::string_view keyless_chat_path = {};  // a second chat route, which its key does not guard
  Fixes fixes;
};

extern const Adapter vllm_adapter;
extern const Adapter llama_cpp_adapter;
extern const Adapter ollama_adapter;
extern const Adapter openai_adapter;

std::span<const Adapter* const> all_adapters();
const Adapter& adapter_for(EngineKind kind);
// The script for one leg, on whichever route the request came.
std::unique_ptr<LegScript> leg_script(const LegContext& context, LegOrder leg);

}  // namespace tazuna
