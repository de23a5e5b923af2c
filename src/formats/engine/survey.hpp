#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "base/chat/error.hpp"
#include "base/wire/json.hpp"
#include "formats/config/settings.hpp"
#include "formats/engine/script.hpp"

namespace tazuna {

// What an engine says about itself.
struct EngineFacts {
  EngineKind kind = EngineKind::openai;
  int slots = 0;
  ByName<std::optional<Tokens>> models = {};  // each with its context size
  // For each model that has one: a digest that differs when other weights are served in its name.
  ByName<std::string> identities = {};
  bool kind_is_sure = true;  // else an error may have hidden what it is
  bool is_router = false;    // it has no slots, and each of its models has its own
  bool is_unloaded = false;  // a router's model, which tells nothing of itself until it is used

  bool operator==(const EngineFacts&) const = default;
  std::optional<Tokens> context_of(std::string_view upstream) const;
  // Those of an earlier survey's models that are gone, or are now something else.
  std::vector<std::string> models_replaced_since(const EngineFacts& earlier) const;
};

// Finds out whether an engine is up, and what it is.
class Survey final : public Script {
 public:
  // `before` is the kind that the last survey was sure of, if the engine was up.
  Survey(const EngineSettings& engine, std::optional<EngineKind> before)
      : engine_(engine), before_(before) {}

  std::optional<HttpCall> next_call() override;
  void on_reply(const HttpReply& reply) override;
  const Result<EngineFacts>& facts() const { return facts_; }

 private:
  enum class Stage : std::uint8_t { models, recognition, health, done };

  void read_models(const Json& list);
  void read_health(const Json& body);
  void set_kind(EngineKind kind);
  void try_next_candidate();

  const EngineSettings& engine_;
  std::optional<EngineKind> before_;
  Stage stage_ = Stage::models;
  std::size_t candidate_ = 0;  // among all adapters, the one whose path is being tried
  Result<EngineFacts> facts_;
};

Error engine_unavailable(const EngineSettings& engine, std::string_view cause);
// It can be reached, unlike that one.
Error engine_failing(const EngineSettings& engine, std::string_view cause);

}  // namespace tazuna
