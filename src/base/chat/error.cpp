#include "base/chat/error.hpp"

#include <fmt/core.h>

#include <utility>

namespace tazuna {
namespace {

std::pair<std::string_view, int> describe(ErrorCode code) {
  using enum ErrorCode;
  switch (code) {
    case invalid_request: return {"invalid_request", 400};
    case context_length_exceeded: return {"context_length_exceeded", 400};
    case invalid_api_key: return {"invalid_api_key", 401};
    case route_denied: return {"route_denied", 403};
    case tool_denied: return {"tool_denied", 403};
    case not_found: return {"not_found", 404};
    case model_not_found: return {"model_not_found", 404};
    case method_not_allowed: return {"method_not_allowed", 405};
    case cancelled_by_operator: return {"cancelled_by_operator", 410};
    case body_too_large: return {"body_too_large", 413};
    case rate_limit: return {"rate_limit", 429};
    case token_limit: return {"token_limit", 429};
    case queue_full: return {"queue_full", 429};
    case storage_limit: return {"storage_limit", 429};
    case engine_failed: return {"engine_failed", 502};
    case engine_refused_key: return {"engine_refused_key", 502};
    case unknown_upstream: return {"unknown_upstream", 502};
    case no_answer: return {"no_answer", 502};
    case output_rejected: return {"output_rejected", 502};
    case judge_failed: return {"judge_failed", 502};
    case engine_unavailable: return {"engine_unavailable", 503};
    case store_unavailable: return {"store_unavailable", 503};
    case shutting_down: return {"shutting_down", 503};
    case queue_timeout: return {"queue_timeout", 504};
    case internal_error: return {"internal_error", 500};
  }
  std::unreachable();
}

}  // namespace

std::string_view name_of(ErrorCode code) {
  return describe(code).first;
}

int http_status(ErrorCode code) {
  return describe(code).second;
}

bool is_worth_waiting_out(const Error& error) {
  using enum ErrorCode;
  const ErrorCode code = error.code;
  return code == rate_limit || code == token_limit || code == queue_full || code == queue_timeout ||
         code == engine_unavailable || code == shutting_down || is_misconfiguration(code) ||
         (code == judge_failed && error.retry_after);
}

Error invalid_field(std::string field, std::string_view problem) {
  return {ErrorCode::invalid_request, fmt::format("{}: {}", field, problem), std::move(field)};
}

}  // namespace tazuna
