#include "core/schedule/waiting_room.hpp"

#include <algorithm>
#include <tuple>

namespace tazuna {

void WaitingRoom::set_limit(Load limit) {
  limit_ = limit;
  tolerated_ = load_;
}

void WaitingRoom::enter(TurnId id, const std::string& user, Priority priority, std::size_t bytes) {
  guests_[id] = {{priority, user}, bytes};
  Holding& holding = holdings_[{priority, user}];
  holding.turns.insert(id);
  for (Load* load : {&load_, &by_user_[user], &holding.load}) {
    *load = {load->turns + 1, load->bytes + bytes};
  }
}

void WaitingRoom::leave(TurnId id) {
  const auto guest = guests_.extract(id);
  if (!guest) return;
  const auto& [holder, bytes] = guest.mapped();
  Holding& holding = holdings_.at(holder);
  holding.turns.erase(id);
  for (Load* load : {&load_, &by_user_[holder.second], &holding.load}) {
    *load = {load->turns - 1, load->bytes - bytes};
  }
  if (holding.turns.empty()) holdings_.erase(holder);
  tolerated_ = {std::min(tolerated_.turns, load_.turns), std::min(tolerated_.bytes, load_.bytes)};
}

// A flood first, else the least urgent class; of that the heaviest user, and their newest turn.
std::optional<TurnId> WaitingRoom::shed() {
  const auto is_over = [&](auto measure) {
    return load_.*measure > std::max(limit_.*measure, tolerated_.*measure);
  };
  if (!is_over(&Load::turns) && !is_over(&Load::bytes)) return std::nullopt;
  const auto measure = is_over(&Load::turns) ? &Load::turns : &Load::bytes;
  const auto blame = [&](const auto& entry) {
    const auto& [holder, holding] = entry;
    const TurnId newest = *holding.turns.rbegin();
    const bool can_never_fit = guests_.at(newest).bytes > limit_.bytes;
    const std::size_t weight = by_user_.at(holder.second).*measure;
    const bool floods = weight > flood.*measure && weight > load_.*measure / 2;
    return std::tuple(can_never_fit, floods, holder.first, holding.load.*measure, newest);
  };
  const TurnId id = std::get<4>(blame(*std::ranges::max_element(holdings_, {}, blame)));
  leave(id);
  return id;
}

}  // namespace tazuna
