#pragma once

#include <cstdint>
#include <expected>
#include <optional>
#include <string>
#include <string_view>

#include "base/chat/units.hpp"

namespace tazuna {

enum class ErrorCode : std::uint8_t {
  invalid_request,
  context_length_exceeded,
  invalid_api_key,
  route_denied,
  tool_denied,
  not_found,
  model_not_found,
  method_not_allowed,
  cancelled_by_operator,
  body_too_large,
  rate_limit,
  token_limit,
  queue_full,
  storage_limit,
  engine_failed,
  engine_refused_key,
  unknown_upstream,
  no_answer,
  output_rejected,
  judge_failed,
  engine_unavailable,
  store_unavailable,
  shutting_down,
  queue_timeout,
  internal_error,
};

// Why a turn got no answer. The message names the cause and the remedy.
struct Error {
  ErrorCode code = ErrorCode::internal_error;
  std::string message;
  std::string field = {};  // the request's field at fault, if one is
  std::optional<Duration> retry_after = {};
  bool is_final = false;  // a client library should not send the request again by itself
};

template <typename T>
using Result = std::expected<T, Error>;

std::string_view name_of(ErrorCode code);
int http_status(ErrorCode code);

// Trying the same engine again cannot help.
constexpr bool is_misconfiguration(ErrorCode code) {
  return code == ErrorCode::engine_refused_key || code == ErrorCode::unknown_upstream;
}

// A turn with no client to tell waits until such an error has passed, and then goes on.
bool is_worth_waiting_out(const Error& error);

// A mistake in one field of the client's request.
Error invalid_field(std::string field, std::string_view problem);

}  // namespace tazuna
