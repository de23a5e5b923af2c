#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "base/chat/ledger.hpp"
#include "core/session/session.hpp"
#include "core/turn/planning.hpp"
#include "formats/dialect/dialect.hpp"
#include "gateway/pipeline/intent_model.hpp"
#include "gateway/pipeline/services.hpp"
#include "io/net/exchange.hpp"

namespace tazuna {

// One request's way: admit, recognise, plan, recall, run, remember. It fills in the ledger's row.
class Steps {
 public:
  // `start` sets the turn's engine side going.
  using Start = std::function<void(std::shared_ptr<LiveTurn>)>;

  Steps(const Services& services, SharedSettings settings, net::Exchange& exchange,
        const Dialect& dialect, Request request, LiveTurn::Owner owner, LedgerRow& row);

  Steps(const Steps&) = delete;
  Steps& operator=(const Steps&) = delete;
  ~Steps() { exchange_.unwatch(); }

  // An error is a refusal that has not been sent yet.
  net::Task<std::optional<Error>> take(IntentModel& intent_model, Start start);

 private:
  net::Task<std::optional<Error>> admit();
  void refund();
  net::Task<> recognise(IntentModel& intent_model);
  net::Task<Intent> verdict_of(IntentModel& intent_model);
  Result<Plan> plan();
  std::shared_ptr<LiveTurn> recall(Plan plan);
  net::Task<> reply_with_count(Plan plan);
  net::Task<> reply(LiveTurn& live);
  net::Task<> close(const LiveTurn& live, bool has_client);
  void settle(const Turn& turn);
  void remember(const LiveTurn& live, bool is_answered);

  SavedTranscripts::Sender sender() const { return {row_.user, session_.state()}; }
  Consents::Words words() const { return {row_.user, planning_.words().prose}; }

  const Services& services_;
  GatewayState& state_;
  SharedSettings settings_;
  const Profile& profile_;
  net::Exchange& exchange_;
  const Dialect& dialect_;
  Request request_;
  LiveTurn::Owner owner_;
  LedgerRow& row_;
  SessionIds ids_;
  Session session_;

  // Each step's findings, for the later ones.
  std::int64_t admitted_unix_ms_ = 0;
  Planning planning_;
  std::optional<CacheKey> prefix_;

  bool may_resume_ = false;  // from a transcript that another gateway left
  bool is_closed_ = false;
  bool client_left_ = false;
  std::function<void()> cancel_intent_;
};

void record_error(const Error& error, LedgerRow& row);

}  // namespace tazuna
