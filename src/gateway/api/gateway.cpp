#include "gateway/api/gateway.hpp"

#include <algorithm>

#include "gateway/api/choices.hpp"
#include "gateway/api/cors.hpp"
#include "gateway/api/http.hpp"
#include "gateway/api/http_reply_sink.hpp"
#include "gateway/api/intake.hpp"
#include "gateway/api/model_queries.hpp"
#include "gateway/pipeline/serve_turn.hpp"
#include "gateway/state/cluster_sync.hpp"

namespace tazuna {

Gateway::Gateway(net::Loop& loop, StoredKeys keys, GatewayState state, Store& store, Store* lookups)
    : loop_(loop),
      store_(store),
      started_unix_s_(loop.clock().unix_ms() / 1000),
      state_(std::move(state)),
      state_writer_(std::in_place, loop, state_, store),
      sync_(lookups ? std::make_unique<ClusterSync>(loop, state_, store, *lookups)
                    : std::make_unique<StateSync>()),
      auth_failures_(metrics_),
      authenticator_(loop, store, auth_failures_, std::move(keys),
                     {[this](const std::string& user) {
                        recorder_.forget(user);
                        state_writer_->forget(user);
                      },
                      [this](const std::string& id) { cancel_for_operator(turns_, id); },
                      [this] { end_turns_with_no_key(); }}),
      fleet_(loop),
      intent_model_(fleet_),
      prompt_counter_(fleet_),
      turns_(fleet_),
      spans_(loop),
      recorder_(fleet_,
                [this](const LedgerRow& row, const Settings& settings) {
                  log_turn(row);
                  metrics_.count_turn(row, settings);
                  spans_.add(row);
                  store_.record(row);
                }),
      services_{loop.clock(),  fleet_,          state_, *sync_,
                intent_model_, prompt_counter_, turns_, recorder_},
      batches_(services_, memory_, store,
               [this](const KeyHash& hash) { return authenticator_.find(hash); }),
      changed_(loop) {
  if (lookups) lease_renewer_.emplace(fleet_, store, state_.gateway);
}

void Gateway::start(Settings settings) {
  configure(std::move(settings));
  authenticator_.start();
  batches_.start();
  spans_.start();
  if (lease_renewer_) {
    lease_renewer_->start();
    open_turns_writer_.emplace(services_, store_);
  }
  net::spawn(loop_, follow_engines());
}

void Gateway::configure(Settings settings) {
  const auto intent_model = [](const Settings& it) { return it.intent ? it.intent->model : ""; };
  if (settings_ && intent_model(*settings_) != intent_model(settings)) engines_up_.clear();
  settings_ = std::make_shared<const Settings>(std::move(settings));
  state_writer_->keep_ledger_for(settings_->ledger.keep);
  state_.quotas.set_timezone(settings_->timezone);
  spans_.configure(settings_->tracing);
  authenticator_.configure(settings_);
  fleet_.configure(settings_);
}

net::Task<> Gateway::handle(net::Exchange& exchange) {
  std::string id = assign_request_id(exchange);
  const Dialect* dialect = dialect_at(exchange.path());
  const bool is_allowed_origin = allow_origin(exchange, settings_->cors_origins);
  if (exchange.method().empty()) {
    co_await send_error(exchange,
                        {ErrorCode::invalid_request,
                         "The request is not valid HTTP/1.1, or its headers are over 64 KiB."});
  } else if (!dialect && !is_preflight(exchange) && is_user_route(exchange.path())) {
    co_await serve_user_call(exchange);
  } else if (!dialect || is_preflight(exchange)) {
    auto body = is_preflight(exchange) ? answer_preflight(exchange, is_allowed_origin)
                                       : co_await answer_query(exchange);
    co_await (body ? exchange.send_json(200, *std::move(body))
                   : send_error(exchange, body.error()));
  } else if (const auto wrong_method = check_method(exchange, "POST")) {
    co_await send_error(exchange, *wrong_method);
  } else if (auto key = authenticator_.identify(exchange); !key) {
    co_await send_error(exchange, key.error());
  } else {
    co_await serve(exchange, *dialect, std::move(id), *std::move(key));
  }
}

// Also past an exception, or a shutdown would wait for the request for ever.
auto Gateway::count_as_open() {
  const auto end = [](Gateway* self) {
    if (--self->open_requests_ == 0) self->changed_.notify();
  };
  ++open_requests_;
  return std::unique_ptr<Gateway, decltype(end)>(this);
}

net::Task<> Gateway::serve(net::Exchange& exchange, const Dialect& dialect, std::string id,
                           Key key) {
  const auto open = count_as_open();
  Arrival arrival{.id = std::move(id),
                  .user = key.user,
                  .settings = settings_,
                  .path = std::string(dialect.path),
                  .at = loop_.clock().now(),
                  .unix_ms = loop_.clock().unix_ms(),
                  .memory = std::make_shared<MemoryBudget::Share>(memory_, key.user.account),
                  .key = key.hash};
  co_await take_in(services_, exchange, dialect, arrival);
  // An upload can take minutes.
  if (auto refusal = authenticator_.check_again(arrival.key, arrival.user.name)) {
    arrival.request.reset();
    arrival.refusal = std::move(refusal);
  }
  if (arrival.request && arrival.request->choices() > 1) {
    co_await serve_choices(services_, memory_, exchange, dialect, std::move(arrival));
  } else if (!arrival.request || !arrival.request->background ||
             !co_await take_in_background(exchange, std::move(key), arrival)) {
    HttpReplySink sink(loop_, exchange, dialect, arrival, sync_->may_wait());
    co_await serve_turn(services_, arrival, sink);
  }
}

net::Task<bool> Gateway::take_in_background(net::Exchange& exchange, Key key, Arrival& arrival) {
  UserCall call = user_call(exchange, std::move(key), arrival.settings);
  Result<std::string> queued = co_await post_background_response(call, arrival);
  if (!queued) {
    arrival.request.reset();
    arrival.refusal = queued.error();
    co_return false;
  }
  co_await exchange.send_json(200, *std::move(queued));
  co_return true;
}

net::Task<> Gateway::serve_user_call(net::Exchange& exchange) {
  const auto open = count_as_open();
  if (auto key = authenticator_.identify(exchange)) {
    co_await answer_user_call(user_call(exchange, *std::move(key), settings_));
  } else {
    co_await send_error(exchange, key.error());
  }
}

UserCall Gateway::user_call(net::Exchange& exchange, Key key, SharedSettings settings) {
  return {services_,
          store_,
          batches_,
          memory_,
          exchange,
          std::move(key),
          std::move(settings),
          loop_.clock().unix_ms()};
}

void Gateway::set_drained(const std::string& engine, bool is_drained) {
  fleet_[fleet_.id_of(engine)].set_drained(is_drained);
  if (lease_renewer_) lease_renewer_->share_drain(fleet_.id_of(engine), is_drained);
}

void Gateway::end_turns_with_no_key() {
  turns_.end_waiting([this](const LiveTurn& live) {
    return authenticator_.check_again(live.owner.key, live.owner.account);
  });
}

net::Task<Result<std::string>> Gateway::answer_query(net::Exchange& exchange) {
  if (!is_model_query(exchange.path())) co_return answer_health_check(exchange);
  const auto key = authenticator_.identify(exchange);
  if (!key) co_return std::unexpected(key.error());
  co_return co_await answer_model_query(
      exchange, {fleet_, settings_, key->user.profile_in(*settings_), started_unix_s_});
}

Result<std::string> Gateway::answer_health_check(net::Exchange& exchange) const {
  const std::string_view path = exchange.path();
  if (path != "/healthz" && path != "/readyz" && path != "/health") {
    return std::unexpected(
        Error{ErrorCode::not_found,
              "Unknown path. Under /v1 the gateway serves chat/completions, messages, responses, "
              "completions, embeddings, rerank, files, batches, usage and models. A base URL ends "
              "in /v1 for OpenAI's clients, and before it for Anthropic's and Ollama's."});
  }
  if (auto wrong_method = check_method(exchange, "GET")) return std::unexpected(*wrong_method);
  if (path != "/healthz" && fleet_.outage(*settings_)) {
    return std::unexpected(
        Error{ErrorCode::engine_unavailable, "No engine takes work. The gateway's log says why."});
  }
  if (path != "/healthz" && lease_renewer_ && lease_renewer_->is_stranded()) {
    return std::unexpected(
        Error{ErrorCode::engine_unavailable,
              "This gateway holds no slot, and cannot reach the store for one."});
  }
  return R"({"status":"ok"})";
}

net::Task<> Gateway::follow_engines() {
  while (!stopped_) {
    on_engines_changed();
    co_await fleet_.changed().wait();
  }
}

void Gateway::on_engines_changed() {
  const SharedSettings settings = settings_;  // take_models_from() can replace them.
  for (const auto& [name, unused] : settings->engines) {
    const Engine& engine = fleet_[fleet_.id_of(name)];
    if (!engine.was_checked()) continue;
    warm_if_it_came_up(engine);
    if (settings->models_from_engine) take_models_from(engine);
    engine_checked_ = true;
    changed_.notify();
  }
}

void Gateway::take_models_from(const Engine& engine) {
  if (!engine.facts() || names_in(engine.facts()->models) == names_in(settings_->models)) return;

  Settings next = *settings_;
  next.models.clear();
  for (const auto& [name, context] : engine.facts()->models) {
    next.models[name] = {.name = name, .engines = {engine.settings().name}, .upstream = name};
  }
  configure(std::move(next));
}

void Gateway::warm_if_it_came_up(const Engine& engine) {
  if (!settings_->intent) return;
  const std::string& name = engine.settings().name;
  if (!engine.facts()) {
    engines_up_.erase(name);
  } else if (engines_up_.insert(name).second &&
             std::ranges::count(settings_->models.at(settings_->intent->model).engines, name) > 0) {
    intent_model_.warm(settings_);
  }
}

void Gateway::stop() {
  stopped_ = true;
  changed_.notify();
  intent_model_.stop();
  authenticator_.stop();
  sync_->stop();
  if (lease_renewer_) lease_renewer_->stop();
  fleet_.stop();
  open_turns_writer_.reset();
  state_writer_.reset();
}

net::Task<> Gateway::until_an_engine_was_checked() {
  while (!engine_checked_ && !stopped_) co_await changed_.wait();
}

net::Task<> Gateway::until_quiet() {
  co_await batches_.stop();
  while (open_requests_ > 0) co_await changed_.wait();
  co_await recorder_.stop();
  co_await spans_.stop();
}

}  // namespace tazuna
