#pragma once

#include <cstddef>
#include <utility>

namespace tazuna {

inline constexpr int max_failures_alone = 3;
// A turn that fails beside legs that survive it never runs alone, and must still come to an end.
inline constexpr int max_failures = 8;

// Counts the legs that failed since a turn last got further. One crash fails every running leg, so
// a failure on an engine that the turn had to itself weighs more.
class EngineFailures {
 public:
  // `reached` is how much output the turn has.
  void note_progress(std::size_t reached) {
    if (reached <= furthest_) return;
    *this = {};
    furthest_ = reached;
    got_further_ = true;
  }

  void note_failure(bool ran_alone) {
    if (std::exchange(got_further_, false)) return;
    ++count_;
    if (ran_alone) ++alone_;
  }

  std::size_t furthest() const { return furthest_; }
  int count() const { return count_; }
  bool are_too_many() const { return alone_ >= max_failures_alone || count_ >= max_failures; }

 private:
  std::size_t furthest_ = 0;
  bool got_further_ = false;
  int count_ = 0;
  int alone_ = 0;
};

}  // namespace tazuna
