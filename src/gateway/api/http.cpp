#include "gateway/api/http.hpp"

#include <fmt/core.h>

#include "base/util/random.hpp"
#include "base/util/text.hpp"
#include "formats/dialect/dialect.hpp"
#include "formats/dialect/ollama_api.hpp"
#include "formats/dialect/openai_reply.hpp"
#include "io/net/clock.hpp"
#include "io/store/ledger.hpp"

namespace tazuna {
namespace {

constexpr std::size_t random_id_digits = 12;
constexpr std::size_t ids_drawn_at_once = 64;
constexpr Duration usual_retry_after = std::chrono::seconds(5);

std::int64_t whole_seconds(Duration duration) {
  return std::chrono::ceil<std::chrono::seconds>(duration).count();
}

void report_allowance(net::Exchange& exchange, std::string_view unit,
                      const std::optional<Allowance>& allowance) {
  if (!allowance) return;
  const auto add = [&](std::string_view what, const std::string& value) {
    exchange.add_header(fmt::format("x-ratelimit-{}-{}", what, unit), value);
  };
  add("limit", std::to_string(allowance->limit));
  add("remaining", std::to_string(allowance->remaining));
  add("reset", fmt::format("{}s", whole_seconds(allowance->reset)));
}

}  // namespace

std::string new_request_id() {
  static thread_local std::string digits;  // Asking for many costs no more than asking for few.
  if (digits.empty()) digits = random_hex(ids_drawn_at_once * random_id_digits / 2);
  std::string id = id_prefix(unix_ms_now()).append(utf8_tail(digits, random_id_digits));
  digits.resize(digits.size() - random_id_digits);
  return id;
}

std::string assign_request_id(net::Exchange& exchange) {
  std::string id = new_request_id();
  exchange.add_header("X-Request-Id", id);
  return id;
}

std::string_view bearer_token(const net::Exchange& exchange) {
  constexpr std::string_view scheme = "bearer ";
  const std::string_view value = exchange.header("Authorization");
  return lowercase(value.substr(0, scheme.size())) == scheme ? trim(value.substr(scheme.size()))
                                                             : "";
}

Headers headers_of(const net::Exchange& exchange) {
  return [&exchange](std::string_view name) { return exchange.header(name); };
}

std::optional<Error> check_method(net::Exchange& exchange, std::string_view allowed) {
  if (exchange.method() == allowed || (allowed == "GET" && exchange.method() == "HEAD")) {
    return std::nullopt;
  }
  exchange.add_header("Allow", allowed);
  return Error{ErrorCode::method_not_allowed, fmt::format("This path takes only {}.", allowed)};
}

void report_allowances(net::Exchange& exchange, const std::optional<Allowance>& requests,
                       const std::optional<Allowance>& tokens) {
  report_allowance(exchange, "requests", requests);
  report_allowance(exchange, "tokens", tokens);
}

net::Task<bool> send_error(net::Exchange& exchange, const Error& error) {
  const int status = http_status(error.code);
  if (status == 401) exchange.add_header("WWW-Authenticate", "Bearer");
  if (status == 429) {
    exchange.add_header(
        "Retry-After",
        std::to_string(whole_seconds(error.retry_after.value_or(usual_retry_after))));
  }
  if (error.is_final) exchange.add_header("x-should-retry", "false");
  const Dialect* dialect = dialect_at(exchange.path());
  const bool is_ollamas = contains(ollama_api::query_paths, exchange.path());
  const auto usual = is_ollamas ? ollama_api::error_body : openai::error_body;
  return exchange.send_json(status, (dialect ? dialect->error_body : usual)(error));
}

}  // namespace tazuna
