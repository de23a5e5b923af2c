#include "core/schedule/fair_queue.hpp"

#include <algorithm>

namespace tazuna {

FairQueue::Key FairQueue::key_of(const Share& share) {
  const Place& first = *share.places.begin();
  return {first.rank, share.served, first};
}

template <typename Change>
void FairQueue::update(UserId user, Change change) {
  Share& share = shares_[user];
  const bool was_in_order = !share.places.empty() && order_.erase(key_of(share)) > 0;
  change(share);
  if (share.places.empty() || paused_.contains(user)) return;
  if (!was_in_order) share.served = std::max(share.served, floor_);
  order_.insert(key_of(share));
}

void FairQueue::insert(UserId user, const Place& place) {
  update(user, [&](Share& share) { share.places.insert(place); });
  ++size_;
}

void FairQueue::erase(UserId user, const Place& place) {
  if (first() == place.turn && place.rank == 0) floor_ = std::max(floor_, shares_[user].served);
  update(user, [&](Share& share) { share.places.erase(place); });
  if (--size_ > 0) return;
  shares_.clear();
  floor_ = 0;
}

// Tokens that nobody else wanted are free.
void FairQueue::charge(UserId user, Tokens tokens) {
  if (!empty()) update(user, [&](Share& share) { share.served += tokens; });
}

void FairQueue::set_paused(UserId user, bool paused) {
  update(user, [&](Share& /*share*/) {
    if (paused) {
      paused_.insert(user);
    } else {
      paused_.erase(user);
    }
  });
}

std::optional<TurnId> FairQueue::first() const {
  if (order_.empty()) return std::nullopt;
  return std::get<Place>(*order_.begin()).turn;
}

std::vector<TurnId> FairQueue::firsts() const {
  std::vector<TurnId> turns;
  turns.reserve(order_.size());
  for (const Key& key : order_) turns.push_back(std::get<Place>(key).turn);
  return turns;
}

}  // namespace tazuna
