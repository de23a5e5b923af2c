#include "gateway/api/intake.hpp"

#include <fmt/core.h>

#include "base/util/text.hpp"
#include "base/wire/gzip.hpp"
#include "core/policy/planner.hpp"
#include "gateway/api/http.hpp"
#include "gateway/pipeline/fit_request.hpp"
#include "gateway/pipeline/internal_error.hpp"
#include "io/net/off_loop.hpp"

namespace tazuna {
namespace {

Error describe(net::BodyFault fault) {
  if (fault == net::BodyFault::malformed) {
    return invalid_field("body", "its chunked encoding is broken");
  }
  if (fault == net::BodyFault::no_room) return out_of_memory_budget();
  return {ErrorCode::body_too_large,
          fmt::format("The body is over {} MiB. Send fewer messages or smaller images.",
                      net::max_body_bytes >> 20)};
}

Result<Request> parse_packed(const Dialect& dialect, std::string_view packed) {
  auto text = inflate_body(packed, net::max_body_bytes);
  if (text) return dialect.parse(*std::move(text));
  if (text.error() == InflateFault::too_large) {
    return std::unexpected(describe(net::BodyFault::too_large));
  }
  return std::unexpected(
      invalid_field("body", "is not compressed as Content-Encoding says, or is cut short"));
}

// A request that its user's limits would refuse gets no work done for it. One that gets the work
// counts against the rate meanwhile, so that a burst cannot pass.
template <typename Parse>
net::Task<Result<Request>> parse_beside_loop(const Services& services, net::Exchange& exchange,
                                             const Arrival& arrival, Parse parse) {
  const std::string& user = arrival.user.account;
  const Limits& limits = arrival.profile().limits;
  const std::int64_t now = services.clock.unix_ms();
  Quotas& quotas = services.state.quotas;
  if (auto refusal = quotas.admit(user, limits, now)) {
    const std::optional<Allowance> requests = quotas.requests(user, limits, now);
    report_allowances(exchange, requests, quotas.tokens(user, limits, now));
    co_return std::unexpected(*std::move(refusal));
  }
  Result<Request> request = co_await OffLoop(services.fleet.loop(), user).run(std::move(parse));
  if (limits.requests_per_minute) quotas.refund(user, now);
  co_return request;
}

// Nothing, if the client left before it had sent all of it.
net::Task<std::optional<Result<Request>>> read_request(const Services& services,
                                                       net::Exchange& exchange,
                                                       const Dialect& dialect, Arrival& arrival) {
  const std::string coding = lowercase(exchange.header("Content-Encoding"));
  const bool is_packed = coding == "gzip" || coding == "x-gzip" || coding == "deflate";
  if (!is_packed && !coding.empty() && coding != "identity") {
    co_return std::unexpected(
        invalid_field("Content-Encoding", "is not supported; send gzip, deflate or a plain body"));
  }
  MemoryBudget::Share& memory = *arrival.memory;
  auto body =
      co_await exchange.read_body([&](std::size_t bytes) { return memory.try_to_hold(bytes); });
  arrival.upload_time = services.clock.now() - arrival.at;
  if (!body && body.error() == net::BodyFault::client_left) co_return std::nullopt;
  if (!body) co_return std::unexpected(describe(body.error()));

  const bool is_heavy = is_packed || body->size() > max_bytes_worked_on_loop;
  const auto parse = [&] {
    return with_headers(is_packed ? parse_packed(dialect, *body) : dialect.parse(*std::move(body)),
                        headers_of(exchange));
  };
  Result<Request> request =
      is_heavy ? co_await parse_beside_loop(services, exchange, arrival, parse) : parse();
  if (!memory.try_to_hold(request ? request->body_bytes() : 0) && request) {
    co_return std::unexpected(out_of_memory_budget());
  }
  co_return request;
}

// Each choice counts as a request. If only some were admitted, they would use the quota for
// nothing.
std::optional<Error> check_rate_for_choices(const Services& services, const Arrival& arrival,
                                            const Request& request) {
  if (request.choices() == 1) return std::nullopt;
  const auto left = services.state.quotas.requests(arrival.user.account, arrival.profile().limits,
                                                   services.clock.unix_ms());
  if (!left || request.choices() <= left->remaining) return std::nullopt;
  const std::string cause =
      fmt::format("{} choices count as one request each, and you have {} left of {} a minute",
                  request.choices(), left->remaining, left->limit);
  if (request.choices() > left->limit) return invalid_field("n", cause + "; ask for fewer at once");
  return Error{
      .code = ErrorCode::rate_limit, .message = cause + ". Slow down.", .retry_after = left->reset};
}

}  // namespace

net::Task<> take_in(const Services& services, net::Exchange& exchange, const Dialect& dialect,
                    Arrival& arrival) {
  arrival.clients_trace =
      TraceContext::parse(exchange.header("traceparent"), exchange.header("tracestate"));
  arrival.refusal = check_route(arrival.profile(), dialect.route);
  if (arrival.refusal) co_return;
  try {
    auto request = co_await read_request(services, exchange, dialect, arrival);
    if (!request) co_return;
    if (*request) {
      arrival.refusal = fit_to_profile(**request, headers_of(exchange), arrival);
      if (!arrival.refusal) arrival.refusal = check_rate_for_choices(services, arrival, **request);
      if (!arrival.refusal) arrival.request = **std::move(request);
    } else {
      arrival.refusal = request->error();
    }
  } catch (const std::exception& cause) {
    arrival.refusal = report_internal_error(cause);
  }
}

}  // namespace tazuna
