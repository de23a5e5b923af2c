#include "core/budget/grant.hpp"

#include <algorithm>

namespace tazuna {
namespace {

constexpr Tokens max_answer_reserve = 4096;
constexpr Tokens wrap_up_reserve = 64;

}  // namespace

void Grant::cover(Tokens thought_tokens) {
  while (tokens_ < std::min(thought_tokens, ceiling_)) extend();
}

void Grant::extend() {
  if (tokens_ >= ceiling_) return;
  tokens_ = std::min(std::max<Tokens>(2 * tokens_, 1), ceiling_);
  ++extensions_;
}

void Grant::leave_room(Tokens room, std::optional<Tokens> answer_limit) {
  const Tokens for_answer = std::min({room / 4, max_answer_reserve, answer_limit.value_or(room)});
  ceiling_ = std::clamp<Tokens>(room - for_answer - wrap_up_reserve, 0, ceiling_);
  tokens_ = std::min(tokens_, ceiling_);
}

}  // namespace tazuna
