#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "core/session/session.hpp"
#include "core/turn/planning.hpp"
#include "gateway/pipeline/arrival.hpp"
#include "gateway/pipeline/services.hpp"

// The phases of serve_turn, in their order. Each needs `arrival.request`.

namespace tazuna {

struct Admission {
  std::optional<Error> refusal = {};
  std::int64_t unix_ms = 0;
  std::optional<Allowance> requests = {};  // what is left of each limit, if the profile has it
  std::optional<Allowance> tokens = {};
  bool may_resume_from_store = false;
};

// Checks the user's access, and counts the request against their limits.
net::Task<Admission> admit(const Services& services, const Arrival& arrival);
// For a turn that did no work.
void refund(const Services& services, const Arrival& arrival, const Admission& admission);

struct FoundIntent {
  IntentReading reading = {};
  std::optional<InternalRecord> model_call = {};
};

// By the rules and, where they are unsure and it matters, by the intent model.
net::Task<FoundIntent> read_intent(const Services& services, const Arrival& arrival,
                                   const Prompt& prompt);

Result<Planned> plan(const Services& services, const Arrival& arrival, Prompt prompt,
                     const IntentReading& reading);

struct Recalled {
  std::shared_ptr<LiveTurn> live;
  std::optional<CacheKey> prefix;  // of its prompt, where there are engines to choose from
};

// Makes the turn, with what earlier ones left: thoughts, a saved transcript, a warm cache.
Recalled recall(const Services& services, const Arrival& arrival, Session& session, Prompt prompt,
                const Plan& plan);

// What the earlier phases found.
struct Findings {
  const Admission& admission;
  const IntentReading& reading;
  const Planned& planned;
  const Recalled& recalled;
};

// Charges the user, and leaves what later turns can use.
net::Task<> commit(const Services& services, const Arrival& arrival, Session& session,
                   Findings findings, bool has_client);

}  // namespace tazuna
