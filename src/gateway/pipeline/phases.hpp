#pragma once

#include <memory>
#include <optional>

#include "core/turn/planning.hpp"
#include "gateway/pipeline/arrival.hpp"
#include "gateway/pipeline/services.hpp"

// The phases of serve_turn, in their order. Each needs `arrival.request`. Where one takes time in
// the request's size, it does that work beside the loop.

namespace tazuna {

struct Admission {
  std::optional<Error> refusal = {};
  std::int64_t unix_ms = 0;
  std::optional<Allowance> requests = {};  // what is left of each limit, if the profile has it
  std::optional<Allowance> tokens = {};
  StateSync::CaughtUp caught_up = {};
};
// Checks the user's access, and counts the request against their limits.
net::Task<Admission> admit(const Services& services, const Arrival& arrival,
                           const Session& session);

// The request's messages, with those of a history that its session keeps or a response that it
// names.
net::Task<Result<Prompt>> make_prompt(const Services& services, const Arrival& arrival,
                                      Session& session);

struct FoundIntent {
  IntentReading reading = {};
  std::optional<InternalRecord> model_call = {};
};
// By the rules and, where they are unsure and it matters, by the intent model.
net::Task<FoundIntent> read_intent(const Services& services, const Arrival& arrival,
                                   const Prompt& prompt);

net::Task<Result<Planned>> plan(const Services& services, const Arrival& arrival, Prompt prompt,
                                const IntentReading& reading);

// For a request that asks only for its prompt's size.
net::Task<Result<Counted>> count(const Services& services, const Arrival& arrival,
                                 const Planned& planned);

struct Recalled {
  std::shared_ptr<LiveTurn> live;
  std::optional<CacheKey> prefix;  // of its prompt, where there are engines to choose from
  HistogramKey histogram;          // these three as in Planned
  Tokens learned_grant = 0;
  AuditKey audits = {};
};
// Makes the turn, with what earlier ones left: thoughts, a saved transcript, a warm cache.
net::Task<Recalled> recall(const Services& services, const Arrival& arrival, Session& session,
                           const Admission& admission, Planned planned);

// Leaves what later turns can use. Returns whether other gateways have that too.
net::Task<bool> commit(const Services& services, const Arrival& arrival, Session& session,
                       const IntentReading& reading, const Recalled& recalled, bool has_client);

}  // namespace tazuna
