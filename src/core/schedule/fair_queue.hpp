#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <vector>

#include "base/chat/units.hpp"

namespace tazuna {

using TurnId = std::uint64_t;
using UserId = std::size_t;

// The turns of one class that wait for one engine. The user who was served the fewest tokens goes
// first: the virtual token counter of arXiv 2401.00588.
class FairQueue {
 public:
  // A turn's place among its user's. The lowest goes first.
  struct Place {
    int rank = 0;  // a lower one also goes before other users' turns
    bool is_new = true;
    Tokens aged_size = 0;
    TurnId turn = 0;

    auto operator<=>(const Place&) const = default;
  };

  void insert(UserId user, const Place& place);
  void erase(UserId user, const Place& place);
  void charge(UserId user, Tokens tokens);
  // A paused user's turns keep their places, and are passed over.
  void set_paused(UserId user, bool paused);

  std::optional<TurnId> first() const;
  // Each user's next turn, in their order.
  std::vector<TurnId> firsts() const;
  Tokens served(UserId user) const { return shares_.at(user).served; }  // of one who waits
  bool empty() const { return size_ == 0; }

 private:
  struct Share {
    Tokens served = 0;
    std::set<Place> places;
  };
  using Key = std::tuple<int, Tokens, Place>;

  static Key key_of(const Share& share);
  template <typename Change>
  void update(UserId user, Change change);

  std::map<UserId, Share> shares_;
  std::set<UserId> paused_;
  std::set<Key> order_;  // one for each user who could go now
  Tokens floor_ = 0;     // where a returning user starts, so that absence earns no credit
  std::size_t size_ = 0;
};

}  // namespace tazuna
