#include "gateway/fleet/prompt_counter.hpp"

#include <algorithm>
#include <chrono>

#include "gateway/fleet/run_script.hpp"

namespace tazuna {
namespace {

constexpr Duration max_counting_time = std::chrono::seconds(10);

}  // namespace

// One count's place in the line, and then among those that run.
class PromptCounter::Place {
 public:
  Place(PromptCounter& counter, const std::string& its_user)
      : user(its_user), wake(counter.fleet_.loop()), counter_(counter) {
    counter_.waiting_.push_back(this);
    counter_.start_next();
  }
  Place(const Place&) = delete;
  Place& operator=(const Place&) = delete;
  ~Place() {
    if (is_running) counter_.running_users_.erase(user);
    counter_.waiting_.remove(this);
    // The user's other counts go behind those of other users.
    counter_.waiting_.sort([&](const Place* one, const Place* other) {
      return one->user != user && other->user == user;
    });
    counter_.start_next();
  }

  const std::string& user;
  net::Signal wake;
  bool is_running = false;

 private:
  PromptCounter& counter_;
};

void PromptCounter::start_next() {
  std::erase_if(waiting_, [this](Place* it) {
    it->is_running = running_users_.size() < max_running && running_users_.insert(it->user).second;
    if (it->is_running) it->wake.notify();
    return it->is_running;
  });
}

net::Task<Result<Counted>> PromptCounter::count(const TurnOwner& owner, const ModelSettings& model,
                                                const Prompt& prompt, bool thinks) {
  const auto is_own = [&](const Place* it) { return it->user == owner.account; };
  if (std::ranges::count_if(waiting_, is_own) >= max_waiting_per_user) {
    co_return std::unexpected(
        Error{ErrorCode::queue_full,
              "Too many of your counts of tokens are waiting. Send fewer at once."});
  }
  Place place(*this, owner.account);
  const auto wake_at_cancel = owner.cancel.on_cancel([&] { place.wake.notify(); });
  while (!place.is_running && !owner.cancel.is_cancelled()) co_await place.wake.wait();
  co_return co_await ask_engines(owner, model, prompt, thinks);
}

net::Task<Result<Counted>> PromptCounter::ask_engines(const TurnOwner& owner,
                                                      const ModelSettings& model,
                                                      const Prompt& prompt, bool thinks) {
  const ScriptLoad load{OffLoop(fleet_.loop(), owner.account), prompt.bytes()};
  for (const EngineId id : fleet_.engines_of(model)) {
    Engine& engine = fleet_[id];
    if (engine.capacity() == 0 || owner.cancel.is_cancelled()) continue;
    const Adapter& adapter = adapter_for(engine.facts()->kind);
    if (!adapter.count_prompt) continue;

    const auto settings = engine.keep_settings();
    LegContext context{.prompt = prompt,
                       .engine = *settings,
                       .upstream = model.upstream,
                       .context_size = engine.context_of(model.upstream),
                       .kind = adapter.kind};
    if (const auto probed = engine.probed().find({model.upstream, model.reasoning});
        probed != engine.probed().end()) {
      context.probed = probed->second.probed;
    }
    const auto client = engine.pool().client(max_counting_time, {});
    const auto counting = co_await load.off_loop.run_if_large(
        load.bytes, [&] { return adapter.count_prompt(context, {.thinks = thinks}); });
    // A client that leaves ends nothing here: the engine would go on counting, outside the limits.
    co_await run_script(*counting, *client, &load);
    if (const auto tokens = counting->count())
      co_return Counted{*tokens, counting->take_document()};
  }
  if (!prompt.wants_ids) co_return Counted{prompt.estimated_tokens()};
  co_return std::unexpected(invalid_field("model",
                                          "no engine of it would do this. It needs vLLM, SGLang or "
                                          "llama.cpp to be up, and token ids that the model has"));
}

}  // namespace tazuna
