#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "base/chat/error.hpp"
#include "base/chat/request.hpp"
#include "base/wire/trace_context.hpp"
#include "core/policy/keyring.hpp"
#include "core/schedule/memory_budget.hpp"
#include "core/session/session.hpp"
#include "core/turn/saved_transcript.hpp"
#include "formats/config/settings.hpp"
#include "gateway/fleet/cancel_token.hpp"

namespace tazuna {

// A turn of a batch or a background response. It may take several tries, and only the one that
// ends it is charged and leaves a ledger row.
struct Job {
  bool is_batch_line = false;
  std::optional<SavedTranscript> saved = {};  // by an earlier try
};

// A request that has passed authentication, with nothing of HTTP left in it.
struct Arrival {
  std::string id;
  User user;
  SharedSettings settings;  // The turn keeps these over any reload.
  std::string path;
  Duration at;
  std::int64_t unix_ms;
  std::shared_ptr<MemoryBudget::Share> memory;
  TraceContext clients_trace = {};
  Duration upload_time = {};

  // At most one of these two. There is neither if the client left before it had sent its request.
  std::optional<Request> request = {};
  std::optional<Error> refusal = {};
  SessionIds session = {};
  CancelToken cancel = {};
  KeyHash key = {};
  std::optional<Job> job = {};

  const Profile& profile() const { return user.profile_in(*settings); }
  TraceContext trace() const {
    return settings->tracing ? clients_trace.with_span_for(id) : clients_trace;
  }
};

}  // namespace tazuna
