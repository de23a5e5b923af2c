#include "gateway/fleet/live_turn.hpp"

#include <utility>

#include "core/turn/document_turn.hpp"

namespace tazuna {
namespace {

std::unique_ptr<Turn> make_turn(Plan plan, const Prompt& prompt, Turn::Age age) {
  if (prompt.wants_document()) {
    return std::make_unique<DocumentTurn>(std::move(plan), prompt, std::move(age));
  }
  return std::make_unique<TextTurn>(std::move(plan), prompt, std::move(age));
}

}  // namespace

LiveTurn::LiveTurn(net::Loop& loop, TurnOwner its_owner, TurnKind its_kind, Prompt its_prompt,
                   Plan plan)
    : owner(std::move(its_owner)),
      kind(its_kind),
      prompt(std::move(its_prompt)),
      turn(make_turn(std::move(plan), prompt,
                     [this, &loop] { return loop.clock().now() - owner.arrived; })),
      legs_wake(loop),
      reply_wake(loop),
      outage(loop.clock()),
      clock_(loop.clock()),
      cancel_callback_(owner.cancel.on_cancel([this] { on_cancel(); })) {}

void LiveTurn::preempt() {
  turn->preempt();
  interrupt();
}

void LiveTurn::fail(Error error) {
  turn->fail(std::move(error));
  interrupt();
}

void LiveTurn::on_cancel() {
  if (const auto& error = owner.cancel.error()) {
    turn->fail(*error);
  } else {
    turn->cancel();
  }
  interrupt();
}

void LiveTurn::interrupt() {
  if (client) client->hang_up();
  legs_wake.notify();
  reply_wake.notify();
}

}  // namespace tazuna
