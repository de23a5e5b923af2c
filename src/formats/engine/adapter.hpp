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
#include "base/wire/json_writer.hpp"
#include "formats/config/settings.hpp"
#include "formats/engine/chunk.hpp"
#include "formats/engine/probe.hpp"
#include "formats/engine/script.hpp"

namespace tazuna {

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
  std::vector<Json> default_sampling = {};  // the model's, for this turn
  std::optional<Tokens> max_tokens = {};    // as in the leg's order
};

class LegScript : public Script {
 public:
  // What the engine produced since this was last asked.
  virtual std::vector<Delta> take_deltas() = 0;
  // One for each call that generates, so far.
  virtual std::span<const CallUsage> usage() const = 0;
  // Once, when next_call() has nothing more.
  virtual Ending take_ending() = 0;
  // For an engine that is slow to notice a hang-up: the call that stops what it left running.
  virtual std::optional<HttpCall> abort_call() const { return std::nullopt; }
};

// Has an engine count something, such as a prompt's tokens. It takes no slot.
class Counting : public Script {
 public:
  std::optional<Tokens> count() const { return counted; }
  // For a request that wants ids or their text: the reply in vLLM's form, if the engine gave one.
  std::string take_document() { return std::move(document); }

 protected:
  void set_ids(const Json& ids, const Json& pieces, std::optional<Tokens> context_size);
  void set_text(const Json& text);

  std::optional<Tokens> counted;
  std::string document;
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
  // Of the reply, if it says "router". The same path then tells of one model, with this after it.
  std::string_view role_member = {};
  std::string_view model_query = {};
};

// Whose fault an error is, where the engine's words say otherwise than its status.
enum class Blame : std::uint8_t { by_status, request, model, engine, upstream_name };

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

  Examine* examine;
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
  // Else it takes a final assistant message for one that the model is to go on from.
  bool starts_turn_after_answer = false;
  // Asks it to hold the answer to that form. Returns whether it can.
  bool (*add_constraint)(JsonObject& body, const Constraint& form) = nullptr;

  // For `tazuna doctor`.
  std::string_view keyless_chat_path = {};  // a second chat route, which its key does not guard
  Fixes fixes;
};

extern const Adapter vllm_adapter;
extern const Adapter llama_cpp_adapter;
extern const Adapter ollama_adapter;
extern const Adapter sglang_adapter;
extern const Adapter openai_adapter;

std::span<const Adapter* const> all_adapters();
const Adapter& adapter_for(EngineKind kind);
// What the engine can do for a request, on whichever route that came.
LegCapabilities leg_capabilities(const LegContext& context);
// The script for one leg, on whichever route the request came.
std::unique_ptr<LegScript> leg_script(LegContext context, LegOrder leg);

}  // namespace tazuna
