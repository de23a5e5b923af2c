#pragma once

#include <exception>

#include "base/chat/error.hpp"
#include "io/telemetry/log.hpp"

namespace tazuna {

// Logs an exception. The client is not told its words, which can hold anything.
inline Error report_internal_error(const std::exception& cause) {
  LogLine("internal error").with("cause", cause.what()).error();
  return {ErrorCode::internal_error,
          "The gateway failed. Send the request again, and report this."};
}

}  // namespace tazuna
