#include "gateway/pipeline/phases.hpp"

#include "base/util/digest.hpp"
#include "base/util/text.hpp"
#include "core/policy/planner.hpp"
#include "gateway/api/audit.hpp"
#include "gateway/api/http.hpp"
#include "gateway/api/http_reply_sink.hpp"
#include "gateway/api/intake.hpp"
#include "gateway/fleet/count_prompt.hpp"

namespace tazuna {
namespace {

constexpr std::size_t max_recorded_text_bytes = std::size_t{64} << 10;

void record_text(const Turn& turn, TurnText& text) {
  std::string answer = turn.shown_answer();
  for (const ToolCall& call : turn.transcript().calls) {
    answer += "\n" + call.name + ' ' + call.arguments;
  }
  text.thought = excerpt(turn.transcript().thought, max_recorded_text_bytes);
  text.answer = excerpt(trim(answer), max_recorded_text_bytes);
}

}  // namespace

void record_error(const Error& error, LedgerRow& row) {
  row.status = http_status(error.code) < 500 ? Status::rejected : Status::failed;
  if (error.code == ErrorCode::output_rejected) row.status = Status::blocked;
  if (error.code == ErrorCode::cancelled_by_operator) row.status = Status::cancelled;
  row.error = name_of(error.code);
}

Steps::Steps(const Services& services, SharedSettings settings, net::Exchange& exchange,
             const Dialect& dialect, Request request, LiveTurn::Owner owner, LedgerRow& row)
    : services_(services),
      state_(services.state),
      settings_(std::move(settings)),
      profile_(settings_->profiles.at(row.profile)),
      exchange_(exchange),
      dialect_(dialect),
      request_(std::move(request)),
      owner_(std::move(owner)),
      row_(row),
      ids_(session_ids(exchange, request_)),
      session_(state_.sessions, row.user, profile_, ids_),
      planning_(*settings_, profile_, row.user, request_) {
  owner_.max_concurrent = profile_.limits.concurrent;
  if (!profile_.shares_cache) owner_.cache_salt = hex(sha256(state_.salt_secret + row.user));
  if (settings_->ledger.keeps_text) {
    row.text = {excerpt(request_.body.raw(), max_recorded_text_bytes)};
  }
}

net::Task<std::optional<Error>> Steps::take(IntentModel& intent_model, Start start) {
  if (auto refusal = co_await admit()) co_return refusal;
  exchange_.watch([this] {
    client_left_ = true;
    if (cancel_intent_) cancel_intent_();
  });
  if (request_.route == Route::chat && !client_left_) {
    session_.add_history(request_, unix_ms_now());
    co_await recognise(intent_model);
  }
  if (may_resume_ && !client_left_) {
    co_await services_.peers->fetch_transcript(SavedTranscripts::key_of(sender(), request_));
  }
  if (client_left_) co_return std::nullopt;

  auto planned = plan();
  if (!planned) {
    refund();
    co_return planned.error();
  }
  if (request_.only_counts) {
    co_await reply_with_count(*std::move(planned));
    co_return std::nullopt;
  }
  const std::shared_ptr<LiveTurn> live = recall(*std::move(planned));
  exchange_.watch([live] { live->cancel(); });
  start(live);
  co_await reply(*live);
  co_await close(*live, false);
  co_return std::nullopt;
}

net::Task<std::optional<Error>> Steps::admit() {
  row_.priority = priority_of(profile_, request_);
  if (auto refusal = check_access(*settings_, profile_, request_)) {
    // Until the engine has been reached, its models are unknown.
    co_return settings_->models.empty() ? services_.fleet.outage(*settings_).value_or(*refusal)
                                        : refusal;
  }
  if (services_.peers) {
    may_resume_ = co_await services_.peers->catch_up(row_.user, row_.id, profile_.limits);
  }
  Quotas& quotas = state_.quotas;
  const std::int64_t now = admitted_unix_ms_ = unix_ms_now();
  auto refusal = quotas.admit(row_.user, profile_.limits, now);
  report_allowance(exchange_, "requests", quotas.requests(row_.user, profile_.limits, now));
  report_allowance(exchange_, "tokens", quotas.tokens(row_.user, profile_.limits, now));
  if (refusal && services_.peers) services_.peers->refund(row_.user, row_.id);
  co_return refusal;
}

void Steps::refund() {
  state_.quotas.refund(row_.user, admitted_unix_ms_);
  if (services_.peers) services_.peers->refund(row_.user, row_.id);
}

net::Task<> Steps::recognise(IntentModel& intent_model) {
  planning_.read_words();
  const auto earlier = planning_.words().is_later_round
                           ? state_.consents.of_loop(words(), request_, unix_ms_now())
                           : std::nullopt;
  if (earlier) {
    planning_.go_on_from(*earlier);
  } else if (planning_.read_intent()) {
    planning_.take_verdict(co_await verdict_of(intent_model));
  }
  row_.intent = planning_.consent().intent;
}

net::Task<Intent> Steps::verdict_of(IntentModel& intent_model) {
  // Having no verdict lasts for a tool loop, but not for the same words typed again.
  const auto known = state_.consents.verdict(words(), unix_ms_now());
  if (known && (known->source == IntentSource::model || planning_.words().is_later_round))
    co_return *known;

  InternalRecord& record =
      row_.internal.emplace_back(InternalRecord{.purpose = "intent",
                                                .model = settings_->intent->model,
                                                .start = steady_now() - owner_.arrived});
  const Intent verdict = co_await intent_model.ask(settings_, words().prose,
                                                   {owner_, row_.priority, cancel_intent_, record});
  state_.consents.keep_verdict(words(), verdict, unix_ms_now());
  co_return verdict;
}

Result<Plan> Steps::plan() {
  auto plan = planning_.plan(state_.learner);
  if (!plan) return plan;
  row_.decisions = planning_.decisions(*plan);
  log_opened_network(row_);
  name_in_header(exchange_, "X-Tazuna-Dropped", plan->dropped_fields);
  name_in_header(exchange_, "X-Tazuna-Withheld", plan->guards.withheld_tools);
  return plan;
}

std::shared_ptr<LiveTurn> Steps::recall(Plan plan) {
  Fleet& fleet = services_.fleet;
  const std::int64_t now = unix_ms_now();
  if (plan.thinks) {
    session_.add_thoughts(request_, fleet.context_of(settings_->models.at(plan.models[0].name)),
                          now);
  }
  auto live =
      std::make_shared<LiveTurn>(services_.loop, owner_, std::move(request_), std::move(plan));
  if (auto kept = state_.kept.claim(sender(), live->request, now)) {
    live->turn.resume(*std::move(kept));
  }
  if (fleet.size() == 1) return live;  // There is no engine to choose.
  prefix_ = Prefixes::key_of(row_.user, ids_.id, live->request);
  if (const auto name = state_.prefixes.holder(*prefix_, live->request, now)) {
    live->cached_on = &fleet[fleet.id_of(*name)];
  }
  return live;
}

net::Task<> Steps::reply_with_count(Plan plan) {
  const ModelSettings& model = settings_->models.at(plan.models[0].name);
  const Tally tally{.prompt_tokens =
                        co_await count_prompt(services_.fleet, model, request_, plan.thinks)};
  const ReplyHead head{request_, row_.id};
  if (co_await exchange_.send_json(200, dialect_.writer(head)->whole({}, Finish::stop, tally))) {
    row_.status = Status::ok;
  }
}

net::Task<> Steps::reply(LiveTurn& live) {
  const Turn& turn = live.turn;
  const Closing closing{[&] { return close(live, true); }, services_.peers.has_value()};
  const bool delivered =
      co_await send_reply(services_.loop, live, dialect_,
                          {live.request, row_.id, row_.arrived_unix_ms / 1000}, exchange_, closing);
  row_.model = turn.model();
  row_.thinking_reason = turn.plan().thinking_reason;
  if (row_.text) record_text(turn, *row_.text);
  row_.waited = live.waiting.elapsed();
  row_.internal.insert(row_.internal.end(), live.internal.begin(), live.internal.end());
  if (turn.state() == Turn::State::failed) {
    record_error(turn.error(), row_);
  } else if (turn.finish() == Finish::content_filter) {
    row_.status = Status::blocked;
  } else {
    row_.status = delivered ? Status::ok : Status::cancelled;
  }
}

net::Task<> Steps::close(const LiveTurn& live, bool has_client) {
  if (std::exchange(is_closed_, true)) co_return;
  const Turn& turn = live.turn;
  row_.tally = turn.tally();
  settle(turn);
  remember(live, has_client && turn.state() == Turn::State::answered &&
                     turn.finish() != Finish::content_filter);
  std::optional<ClusterSync::Kept> kept;
  if (auto unfinished = turn.unfinished()) {
    kept = {SavedTranscripts::key_of(sender(), live.request), *std::move(unfinished)};
    state_.kept.keep(kept->key, kept->unfinished, unix_ms_now());
  }
  if (services_.peers) co_await services_.peers->publish(std::move(kept));
}

void Steps::settle(const Turn& turn) {
  if (turn.state() == Turn::State::failed && !turn.has_begun()) {
    refund();
  } else if (turn.has_had_leg()) {
    state_.quotas.charge(row_.user, row_.tally.served_tokens(), unix_ms_now());
  }
}

void Steps::remember(const LiveTurn& live, bool is_answered) {
  const Turn& turn = live.turn;
  const std::int64_t now = unix_ms_now();
  if (prefix_ && turn.has_begun() && live.cached_on) {
    state_.prefixes.note(*prefix_, live.cached_on->settings().name, now);
  }
  if (is_answered && live.request.route == Route::chat) {
    Transcript as_echoed = turn.transcript();
    as_echoed.answer = live.request.prefill + turn.shown_answer();
    session_.remember(live.request, row_.id, as_echoed, now);
    if (!as_echoed.calls.empty()) {
      state_.consents.keep_for_loop(words(), row_.id, planning_.consent(), now);
    }
  }
  // Of the tries of one request, the first and the one that is answered say something new.
  const bool is_news = is_answered || row_.tally.resumed_tokens == 0;
  if (profile_.thinking.learn && turn.plan().thinks && turn.has_begun() && is_news) {
    HistogramKey key = planning_.key();
    key.upstream = settings_->models.at(turn.model()).upstream;
    const bool ended = row_.tally.thought_end <= ThoughtEnd::natural;
    state_.observe({std::move(key), planning_.first_grant(), row_.tally.thinking_tokens, ended});
  }
}

}  // namespace tazuna
