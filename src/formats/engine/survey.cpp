#include "formats/engine/survey.hpp"

#include <fmt/core.h>

#include <utility>

#include "base/util/digest.hpp"
#include "base/util/text.hpp"
#include "formats/engine/adapter.hpp"
#include "formats/engine/chunk.hpp"
#include "formats/engine/engine_error.hpp"

namespace tazuna {
namespace {

constexpr std::size_t max_listed_models = 1000;

std::optional<EngineKind> kind_by_owner(std::string_view owner) {
  for (const Adapter* adapter : all_adapters()) {
    if (!owner.empty() && adapter->recognition.owner == owner) return adapter->kind;
  }
  return std::nullopt;
}

std::string health_path(const HealthCheck& health, const EngineSettings& engine) {
  if (engine.only_upstream.empty()) return std::string(health.path);
  return fmt::format("{}{}{}", health.path, health.model_query,
                     percent_encode(engine.only_upstream));
}

}  // namespace

std::optional<Tokens> EngineFacts::context_of(std::string_view upstream) const {
  if (const auto listed = models.find(upstream); listed != models.end()) return listed->second;
  // SGLang calls a LoRA adapter BASE:ADAPTER.
  if (const auto base = models.find(upstream.substr(0, upstream.find(':'))); base != models.end()) {
    return base->second;
  }
  // An engine with one model may serve it under any name.
  return models.size() == 1 ? models.begin()->second : std::nullopt;
}

std::vector<std::string> EngineFacts::models_replaced_since(const EngineFacts& earlier) const {
  std::vector<std::string> replaced;
  for (const auto& [name, context] : earlier.models) {
    const bool differs = identities.contains(name) && earlier.identities.contains(name) &&
                         identities.at(name) != earlier.identities.at(name);
    if (differs || !models.contains(name)) replaced.push_back(name);
  }
  return replaced;
}

std::optional<HttpCall> Survey::next_call() {
  switch (stage_) {
    case Stage::models: return HttpCall{"/v1/models"};
    case Stage::recognition:
      return HttpCall{std::string(all_adapters()[candidate_]->recognition.path)};
    case Stage::health: return HttpCall{health_path(adapter_for(facts_->kind).health, engine_)};
    case Stage::done: return std::nullopt;
  }
  std::unreachable();
}

void Survey::on_reply(const HttpReply& reply) {
  const Stage stage = std::exchange(stage_, Stage::done);
  const Json body = Json::parse_or_absent(reply.body);
  const bool needs_key = stage != Stage::health || adapter_for(facts_->kind).health.needs_key;
  if (stage == Stage::recognition) {
    const Adapter& candidate = *all_adapters()[candidate_++];
    if (reply.status == 200 && body[candidate.recognition.member].given()) {
      set_kind(candidate.kind);
    } else {
      if (reply.status != 200 && reply.status != 404) facts_->kind_is_sure = false;
      try_next_candidate();
    }
  } else if (needs_key && (reply.status == 401 || reply.status == 403)) {
    facts_ = std::unexpected(key_refused(engine_));
  } else if (reply.status >= 500) {
    facts_ = std::unexpected(
        engine_failing(engine_, fmt::format("status {}; it may be loading", reply.status)));
  } else if (stage == Stage::models) {
    read_models(body["data"]);
  } else {
    read_health(body);
  }
}

void Survey::try_next_candidate() {
  const auto adapters = all_adapters();
  while (candidate_ < adapters.size() && adapters[candidate_]->recognition.path.empty())
    ++candidate_;
  if (candidate_ < adapters.size()) stage_ = Stage::recognition;
}

void Survey::read_health(const Json& body) {
  const HealthCheck& health = adapter_for(facts_->kind).health;
  if (const Json file = body[health.model_member]; file.given()) {
    for (auto& [name, identity] : facts_->identities) identity += sha256(file.raw());
  }
  const auto slots = token_count(body[health.slots_member]);
  if (slots > 0 && !engine_.slots) facts_->slots = static_cast<int>(*slots);
  if (!engine_.only_upstream.empty() && !slots) {
    facts_->is_unloaded = true;
    facts_->slots = engine_.slots.value_or(1);
  } else if (body[health.role_member].text() == "router") {
    // What it says of a model comes and goes as that is loaded.
    facts_->is_router = true;
    facts_->slots = 0;
    facts_->identities.clear();
    for (auto& [name, context] : facts_->models) context.reset();
  }
}

void Survey::set_kind(EngineKind kind) {
  facts_->kind = kind;
  facts_->slots = engine_.slots.value_or(adapter_for(kind).default_slots);
}

void Survey::read_models(const Json& list) {
  const auto named = engine_.kind ? engine_.kind : kind_by_owner(list.first()["owned_by"].text());
  // A kind that was recognised by its path is not asked again while the engine stays up.
  const bool keeps_kind = before_ && !adapter_for(*before_).recognition.path.empty();
  set_kind(named.value_or(keeps_kind ? *before_ : EngineKind::openai));
  if (!named && !before_) try_next_candidate();
  if (named && !adapter_for(*named).health.path.empty()) stage_ = Stage::health;
  for (const Json& model : list.children()) {
    if (model["id"].text().empty() || facts_->models.size() == max_listed_models) continue;
    if (!engine_.only_upstream.empty() && model["id"].text() != engine_.only_upstream) continue;
    auto context = token_count(model["max_model_len"]);
    if (!context) context = token_count(model["meta"]["n_ctx"]);
    facts_->models.emplace(model["id"].text(), context > 0 ? context : std::nullopt);
    if (const Json identity = model[adapter_for(facts_->kind).identity_member]; identity.given()) {
      facts_->identities.emplace(model["id"].text(), sha256(identity.raw()));
    }
  }
  // A LoRA adapter has the context of its base model.
  for (const Json& model : list.children()) {
    const auto own = facts_->models.find(model["id"].text());
    const auto parent = facts_->models.find(model["parent"].text());
    if (own != facts_->models.end() && !own->second && parent != facts_->models.end()) {
      own->second = parent->second;
    }
  }
}

Error engine_unavailable(const EngineSettings& engine, std::string_view cause) {
  return {ErrorCode::engine_unavailable,
          fmt::format(
              "Engine {0} is unreachable ({1}). The operator must start it, or correct its URL.",
              engine.name, cause)};
}

Error engine_failing(const EngineSettings& engine, std::string_view cause) {
  return {ErrorCode::engine_unavailable,
          fmt::format("Engine {} answers with errors ({}). The operator must read its log.",
                      engine.name, cause)};
}

}  // namespace tazuna
