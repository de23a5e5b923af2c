#include "app/doctor/blocking_engine_client.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "formats/engine/adapter.hpp"
#include "gateway/fleet/run_script.hpp"

namespace tazuna {
namespace {

constexpr Duration max_survey_time = std::chrono::seconds(10);
constexpr Duration max_load_time = std::chrono::minutes(1);

net::Task<> run_within(net::Loop& loop, net::Pool& pool, Script& script, Duration limit,
                       std::optional<net::Fault>& fault) {
  const auto client = pool.client(limit, {});
  // The client only limits silence, and an engine can trickle for ever.
  net::Alarm deadline(loop, [&] { client->hang_up(); });
  deadline.set(limit);
  fault = co_await run_script(script, *client);
}

}  // namespace

BlockingEngineClient::BlockingEngineClient(EngineSettings engine)
    : engine_(std::move(engine)), pool_(net::http_pool(loop_, engine_.url, engine_.key)) {}

std::optional<Error> BlockingEngineClient::run(Script& script, Duration limit) {
  using Kind = net::Fault::Kind;
  limit = std::min(limit, engine_.stall_timeout);
  std::optional<net::Fault> fault;
  net::spawn(loop_, run_within(loop_, *pool_, script, limit, fault));
  loop_.restart();
  loop_.run();

  if (!fault) return std::nullopt;
  if (fault->kind == Kind::stalled || fault->kind == Kind::hung_up) {
    return Error{ErrorCode::queue_timeout,
                 fmt::format("It gave no reply within {:g} s.",
                             std::chrono::duration<double>(limit).count())};
  }
  if (fault->kind == Kind::unreachable) {
    return Error{ErrorCode::engine_unavailable,
                 fmt::format("It cannot be reached ({}).", fault->cause)};
  }
  return Error{ErrorCode::engine_failed, fmt::format("The connection broke ({}).", fault->cause)};
}

Result<EngineFacts> BlockingEngineClient::survey() {
  Survey survey(engine_, std::nullopt);
  if (auto error = run(survey, max_survey_time)) return std::unexpected(*std::move(error));
  return survey.facts();
}

std::optional<Tokens> BlockingEngineClient::context_of(const EngineFacts& facts,
                                                       const std::string& upstream) {
  if (const auto listed = facts.context_of(upstream)) return listed;
  Probe probe(adapter_for(facts.kind).examine, upstream);
  run(probe, max_load_time);
  return probe.probed().context_size;
}

}  // namespace tazuna
