#include "gateway/pipeline/serve_turn.hpp"

#include <exception>

#include "base/util/text.hpp"
#include "core/policy/planner.hpp"
#include "gateway/api/audit.hpp"
#include "gateway/api/http.hpp"
#include "gateway/api/intake.hpp"
#include "gateway/pipeline/engine_side.hpp"
#include "gateway/pipeline/phases.hpp"
#include "io/telemetry/log.hpp"

namespace tazuna {
namespace {

constexpr std::size_t max_recorded_model_bytes = 200;

Error internal_error(const std::exception& cause) {
  LogLine("internal error").with("cause", cause.what()).error();
  return {ErrorCode::internal_error,
          "The gateway failed. Send the request again, and report this."};
}

}  // namespace

// The one exit: however the turn ends, it leaves one row and one line.
net::Task<> Turns::serve(net::Exchange& exchange, const Dialect& dialect, std::string id, User user,
                         SharedSettings settings) {
  Trace trace = trace_of(exchange);
  const LiveTurn::Owner owner{
      .id = id, .user = user.name, .trace_headers = std::move(trace.headers)};
  LedgerRow row{.id = std::move(id),
                .arrived_unix_ms = unix_ms_now(),
                .user = std::move(user.name),
                .profile = std::move(user.profile),
                .path = std::string(dialect.path),
                .trace_id = std::move(trace.id)};
  row.priority = settings->profiles.at(row.profile).priority;
  ++open_;
  try {
    if (const auto refusal = co_await take_steps(exchange, dialect, settings, owner, row)) {
      record_error(*refusal, row);
      co_await send_error(exchange, *refusal);
    }
  } catch (const std::exception& cause) {
    record_error(internal_error(cause), row);
  }
  row.took = steady_now() - owner.arrived;
  log_turn(row);
  metrics_.count_turn(row, *settings);
  store_.record(std::move(row));
  if (--open_ == 0) quiet_.notify();
}

net::Task<std::optional<Error>> Turns::take_steps(net::Exchange& exchange, const Dialect& dialect,
                                                  SharedSettings settings, LiveTurn::Owner owner,
                                                  LedgerRow& row) {
  if (auto refusal = check_route(settings->profiles.at(row.profile), dialect.route)) {
    co_return refusal;
  }
  auto parsed = co_await read_request(services_.loop, exchange, dialect, body_budget_, row.user);
  row.status = Status::cancelled;
  if (!parsed) co_return std::nullopt;
  if (!*parsed) co_return parsed->error();
  row.model = utf8_head((*parsed)->model, max_recorded_model_bytes);
  row.client = (*parsed)->client->name;

  Steps steps(services_, settings, exchange, dialect, **std::move(parsed), std::move(owner), row);
  co_return co_await steps.take(intent_model_, [&](std::shared_ptr<LiveTurn> live) {
    net::spawn(services_.loop, drive(std::move(live), settings));
  });
}

net::Task<> Turns::drive(std::shared_ptr<LiveTurn> live, SharedSettings settings) {
  live_[live->owner.id] = live.get();
  try {
    co_await run_engine_side(services_, *settings, *live);
  } catch (const std::exception& cause) {
    live->turn.fail(internal_error(cause));
  }
  live_.erase(live->owner.id);
  live->interrupt();
}

net::Task<> Turns::until_quiet() {
  while (open_ > 0) co_await quiet_.wait();
}

void Turns::fail_all(const Error& error) {
  for (const auto& [id, live] : live_) live->fail(error);
}

}  // namespace tazuna
