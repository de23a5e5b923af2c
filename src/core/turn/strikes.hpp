#pragma once

#include <cstddef>
#include <utility>

namespace tazuna {

inline constexpr int max_strikes = 3;
// A turn that fails beside legs that survive it never runs alone, and must still come to an end.
inline constexpr int max_suspicion = 8;

// Counts the legs that failed since a turn last got further. One crash strikes every running
// turn, so only a failure on an engine that the turn had to itself is held against it.
class Strikes {
 public:
  // `reached` is how much output the turn has. Returns whether that is further than ever.
  bool note_progress(std::size_t reached) {
    if (reached <= furthest_) return false;
    *this = {};
    furthest_ = reached;
    got_further_ = true;
    return true;
  }

  void note_failure(bool ran_alone) {
    if (std::exchange(got_further_, false)) return;
    ++suspicion_;
    if (ran_alone) ++strikes_;
  }

  // Suspects go first when an engine recovers, so that they run alone.
  int suspicion() const { return suspicion_; }
  bool out() const { return strikes_ >= max_strikes || suspicion_ >= max_suspicion; }

 private:
  std::size_t furthest_ = 0;
  bool got_further_ = false;
  int suspicion_ = 0;
  int strikes_ = 0;
};

}  // namespace tazuna
