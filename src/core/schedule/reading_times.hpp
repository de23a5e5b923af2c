#pragma once

#include <chrono>
#include <optional>

#include "base/chat/units.hpp"

namespace tazuna {

inline constexpr Duration min_protected_stretch = std::chrono::seconds(5);
inline constexpr Duration max_protected_stretch = std::chrono::seconds(30);

// How fast an engine has lately read prompts, from each leg's time to its first token.
class ReadingSpeed {
 public:
  void add(Tokens tokens, Duration time);
  Duration time_for(Tokens tokens) const;

 private:
  double tokens_ = 0;
  double ms_ = 0;
};

// What one turn's legs have spent on reading its prompt, and what follows from that. Each time is
// since any fixed moment.
class ReadingTimes {
 public:
  void on_start(Duration now);
  // `context` is the prompt and the transcript so far. Returns the time to it, at a leg's first.
  std::optional<Duration> on_tokens(Tokens context, Duration now);
  void on_preemption(Duration now);

  Duration started_at() const { return started_at_; }
  // What the engine would have to do again, if the leg were preempted now.
  Duration cost_of_preemption(Tokens context, const ReadingSpeed& speed, Duration now) const;
  // How long a leg must generate for its reading to have been worth it.
  Duration protected_stretch() const;
  // How long more urgent turns must have left the engine's last slot alone before it is worth
  // starting there.
  Duration calm_needed() const { return calm_needed_; }

 private:
  Duration started_at_ = {};
  std::optional<Duration> read_in_;  // once the leg has a token
  Tokens context_when_read_ = 0;
  bool was_preempted_ = false;
  Duration calm_needed_ = {};
};

}  // namespace tazuna
