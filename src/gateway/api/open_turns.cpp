#include "gateway/api/open_turns.hpp"

#include <boost/asio/ip/host_name.hpp>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "base/wire/json_writer.hpp"
#include "io/store/gateways.hpp"

namespace tazuna {
namespace {

constexpr Duration write_period = std::chrono::seconds(1);
constexpr std::size_t max_shared_turns = 500;

std::string_view state_of(const LiveTurn& live) {
  const Turn& turn = *live.turn;
  if (turn.next() == NextAction::ask_judge) return "judging";
  if (live.is_waiting()) return "waiting";
  if (!turn.is_generating() && live.running_on != nullptr) return "reading";
  return live.text() && !live.text()->is_answering() ? "thinking" : "answering";
}

std::string turn_json(const Services& services, const LiveTurn& live,
                      std::optional<std::int64_t> place) {
  const Turn& turn = *live.turn;
  const Tally tally = turn.tally();
  const std::optional<WaitCause> cause = live.waits.cause();
  const Duration age = live.age();
  return JsonObject()
      .text("id", live.owner.id)
      .text("user", user_in(live.owner.account))
      .text("model", turn.model().name)
      .text("priority", priority_names.of(turn.plan().priority))
      .text("state", state_of(live))
      .text_or_null("engine", live.running_on ? live.running_on->settings().name : "")
      .number("age_ms", age.count())
      .number("waited_ms", live.waited().count())
      .number("thinking_tokens", tally.thinking_tokens)
      .number("answer_tokens", tally.answer_tokens)
      .number("grant", live.text() ? live.text()->grant().tokens() : tally.first_grant)
      .number("ceiling", tally.ceiling)
      .number("legs", std::ssize(tally.legs))
      .text("gateway", services.state.gateway)
      .text_or_null("end_user", end_user_in(live.owner.account))
      .text_or_null("team", live.owner.limits.team_name())
      .text("path", live.owner.path)
      .text_or_null("client", live.prompt.client->name)
      .text("arrived", utc_time(services.clock.unix_ms() - age.count()))
      .number("prompt_tokens",
              tally.prompt_tokens > 0 ? tally.prompt_tokens : live.prompt.estimated_tokens())
      .number_or_null("place", place)
      .text_or_null("wait_cause", place ? wait_cause_names.of(cause.value_or(WaitCause::slot)) : "")
      .number_or_null("silent_ms",
                      live.running_on ? std::optional((age - live.heard_at).count()) : std::nullopt)
      .text_or_null("ceiling_reason",
                    tally.ceiling_reason ? ceiling_reason_names.of(*tally.ceiling_reason) : "")
      .close();
}

// Turns that a limit holds back go last. Equal ones keep their order.
std::vector<const LiveTurn*> by_priority(const std::vector<const LiveTurn*>& turns) {
  std::multimap<std::pair<bool, Priority>, const LiveTurn*> ranked;
  for (const LiveTurn* live : turns) {
    const std::optional<WaitCause> cause = live->waits.cause();
    const bool is_held_back = cause == WaitCause::user_limit || cause == WaitCause::team_limit;
    ranked.emplace(std::pair(is_held_back, live->turn->plan().priority), live);
  }
  std::vector<const LiveTurn*> ordered;
  ordered.reserve(ranked.size());
  for (const auto& [rank, live] : ranked) ordered.push_back(live);
  return ordered;
}

}  // namespace

std::string open_turns_json(const Services& services, std::size_t limit) {
  std::vector<const LiveTurn*> waiting = services.fleet.queue().waiting_in_order();
  std::erase_if(waiting, [](const LiveTurn* it) { return it->kind != TurnKind::client; });
  const std::set<const LiveTurn*> queued(waiting.begin(), waiting.end());
  std::vector<const LiveTurn*> running;
  for (const auto& [id, live] : services.turns.all()) {
    // One that has just arrived, or pauses after a failure, is not in the queue yet.
    if (!queued.contains(live)) (live->is_waiting() ? waiting : running).push_back(live);
  }
  waiting = by_priority(waiting);

  JsonArray turns;
  for (std::size_t i = 0; i < std::min(running.size(), limit); ++i) {
    turns.raw(turn_json(services, *running[i], std::nullopt));
  }
  for (std::size_t i = 0; i < std::min(waiting.size(), limit); ++i) {
    turns.raw(turn_json(services, *waiting[i], i + 1));
  }
  return JsonObject()
      .text("host", as_utf8(boost::asio::ip::host_name()))
      .number("running", std::ssize(running))
      .number("waiting", std::ssize(waiting))
      .raw("turns", turns.close())
      .close();
}

bool cancel_for_operator(const RunningTurns& turns, const std::string& id) {
  const auto found = turns.all().find(id);
  if (found == turns.all().end()) return false;
  found->second->owner.cancel.cancel(
      Error{.code = ErrorCode::cancelled_by_operator,
            .message = "The operator cancelled this request. Ask them before you send it again.",
            .is_final = true});
  return true;
}

OpenTurnsWriter::OpenTurnsWriter(const Services& services, Store& store)
    : services_(services), store_(store), alarm_(services.fleet.loop(), [this] { write(); }) {
  alarm_.set({});
}

OpenTurnsWriter::~OpenTurnsWriter() {
  store_.write([gateway = services_.state.gateway](Database& database) {
    return delete_gateway_news(database, gateway);
  });
}

void OpenTurnsWriter::write() {
  alarm_.set(write_period);
  if (store_.is_failing()) return;
  store_.write([news = GatewayNews{services_.state.gateway, services_.clock.unix_ms(),
                                   open_turns_json(services_, max_shared_turns)}](
                   Database& database) { return save_gateway_news(database, news); });
}

}  // namespace tazuna
