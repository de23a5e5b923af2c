#include "gateway/fleet/count_prompt.hpp"

#include "gateway/fleet/run_script.hpp"

namespace tazuna {
namespace {

constexpr Duration max_counting_time = std::chrono::seconds(10);

}  // namespace

net::Task<Tokens> count_prompt(Fleet& fleet, const ModelSettings& model, const Prompt& prompt,
                               bool thinks) {
  for (const std::string& name : model.engines) {
    Engine& engine = fleet[fleet.id_of(name)];
    const auto count = engine.facts() ? adapter_for(engine.facts()->kind).count_prompt : nullptr;
    if (!count) continue;
    LegContext context{prompt, engine.settings(), model.upstream};
    if (const auto probed = engine.probed().find(model.upstream); probed != engine.probed().end()) {
      context.probed = probed->second.probed;
    }
    const auto counting = count(context, {.thinks = thinks});
    const auto client = engine.pool().client(max_counting_time, {});
    co_await run_script(*counting, *client);
    if (const auto tokens = counting->count()) co_return *tokens;
  }
  co_return prompt.estimated_tokens();
}

}  // namespace tazuna
