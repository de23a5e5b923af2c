#include "formats/engine/survey.hpp"

#include <fmt/core.h>

#include <utility>

#include "formats/engine/adapter.hpp"
#include "formats/engine/chunk.hpp"
#include "formats/engine/engine_error.hpp"

namespace tazuna {
namespace {

constexpr std::size_t max_listed_models = 1000;

std::optional<EngineKind> kind_by_owner(std::string_view owner) {
  if (owner == "vllm") return EngineKind::vllm;
  if (owner == "llamacpp") return EngineKind::llama_cpp;
  return std::nullopt;
}

}  // namespace

std::optional<Tokens> EngineFacts::context_of(std::string_view upstream) const {
  if (const auto listed = models.find(upstream); listed != models.end()) return listed->second;
  // llama.cpp serves its one model under any name.
  return models.size() == 1 ? models.begin()->second : std::nullopt;
}

std::optional<HttpCall> Survey::next_call() {
  switch (stage_) {
    case Stage::models: return HttpCall{"/v1/models"};
    case Stage::properties: return HttpCall{"/props"};
    case Stage::health: return HttpCall{"/health"};
    case Stage::version: return HttpCall{"/api/version"};
    case Stage::done: return std::nullopt;
  }
  std::unreachable();
}

void Survey::on_reply(const HttpReply& reply) {
  const Stage stage = std::exchange(stage_, Stage::done);
  const Json body = Json::parse_or_absent(reply.body);
  if (stage == Stage::version) {
    if (reply.status == 200 && body["version"].given()) set_kind(EngineKind::ollama);
  } else if (stage != Stage::health && (reply.status == 401 || reply.status == 403)) {
    facts_ = std::unexpected(key_refused(engine_));
  } else if (reply.status >= 500) {
    facts_ = std::unexpected(
        engine_unavailable(engine_, fmt::format("status {}; it may be loading", reply.status)));
  } else if (stage == Stage::models) {
    read_models(body["data"]);
  } else if (const auto slots = token_count(body["total_slots"]); slots > 0 && !engine_.slots) {
    facts_->slots = static_cast<int>(*slots);
  }
}

void Survey::set_kind(EngineKind kind) {
  facts_->kind = kind;
  facts_->slots = engine_.slots.value_or(adapter_for(kind).default_slots);
}

void Survey::read_models(const Json& list) {
  const auto named = engine_.kind ? engine_.kind : kind_by_owner(list.first()["owned_by"].text());
  set_kind(named.value_or(before_ == EngineKind::ollama ? EngineKind::ollama : EngineKind::openai));
  if (!named && !before_) {
    stage_ = Stage::version;  // Ollama's models are owned by whoever published them.
  }
  if (named == EngineKind::vllm) {
    stage_ = Stage::health;  // It lists its models even when its engine is dead.
  }
  if (named == EngineKind::llama_cpp) stage_ = Stage::properties;
  for (const Json& model : list.children()) {
    if (model["id"].text().empty() || facts_->models.size() == max_listed_models) continue;
    auto context = token_count(model["max_model_len"]);
    if (!context) context = token_count(model["meta"]["n_ctx"]);
    facts_->models.emplace(model["id"].text(), context > 0 ? context : std::nullopt);
  }
}

Error engine_unavailable(const EngineSettings& engine, std::string_view cause) {
  return {ErrorCode::engine_unavailable,
          fmt::format(
              "Engine {0} is unreachable ({1}). The operator must start it, or correct its URL.",
              engine.name, cause)};
}

}  // namespace tazuna
