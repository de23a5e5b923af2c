#include "core/turn/document_turn.hpp"

#include <utility>

namespace tazuna {

DocumentTurn::DocumentTurn(Plan plan, const Prompt& prompt, Age age)
    : Turn(std::move(plan), prompt.estimated_tokens(), std::move(age)) {}

std::optional<LegOrder> DocumentTurn::begin_leg(const LegPlace& place) {
  choose_model(place.model);
  open_leg(place.engine);
  return LegOrder{.max_tokens = plan().answer_limit};
}

void DocumentTurn::take_ending(Ending ending) {
  switch (ending.kind) {
    case Ending::Kind::finished:
    case Ending::Kind::max_tokens:
      document_ = std::move(ending.document);
      answer(LegEnd::finished,
             ending.kind == Ending::Kind::finished ? Finish::stop : Finish::length);
      break;
    case Ending::Kind::failed: on_engine_failure(std::move(ending.error), ending.ran_alone); break;
    case Ending::Kind::too_long: give_up(LegEnd::context_full, std::move(ending.error)); break;
    default: give_up(LegEnd::refused, std::move(ending.error));
  }
}

Tally DocumentTurn::tally() const {
  Tally all = Turn::tally();
  all.answer_tokens = all.generated_tokens;
  return all;
}

Output DocumentTurn::take_output(std::size_t /*max_bytes*/) {
  return {.document = std::exchange(document_, {})};
}

}  // namespace tazuna
