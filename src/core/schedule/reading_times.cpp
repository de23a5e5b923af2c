#include "core/schedule/reading_times.hpp"

#include <algorithm>
#include <cmath>

namespace tazuna {
namespace {

constexpr double weight_of_earlier_legs = 0.95;
constexpr Duration min_costly_reading = std::chrono::seconds(1);
constexpr Duration max_calm_needed = std::chrono::seconds(60);

}  // namespace

void ReadingSpeed::add(Tokens tokens, Duration time) {
  tokens_ = (tokens_ * weight_of_earlier_legs) + static_cast<double>(tokens);
  ms_ = (ms_ * weight_of_earlier_legs) + static_cast<double>(time.count());
}

Duration ReadingSpeed::time_for(Tokens tokens) const {
  return Duration(std::llround(static_cast<double>(tokens) * ms_ / std::max(tokens_, 1.0)));
}

void ReadingTimes::on_start(Duration now) {
  started_at_ = now;
  read_in_.reset();
}

std::optional<Duration> ReadingTimes::on_tokens(Tokens context, Duration now) {
  if (read_in_) return std::nullopt;
  context_when_read_ = context;
  read_in_ = now - started_at_;
  return read_in_;
}

void ReadingTimes::on_preemption(Duration now) {
  const Duration ran = now - started_at_;
  const Duration reading = read_in_.value_or(ran);
  if (reading < min_costly_reading) {
    if (read_in_) calm_needed_ = {};  // The engine's cache has it.
  } else if (ran < 2 * reading) {
    calm_needed_ = std::min(calm_needed_ + ran, max_calm_needed);
  } else {
    // Only a leg after a preemption shows whether the cache keeps the prompt.
    calm_needed_ = was_preempted_ ? std::min(reading, max_calm_needed) : Duration();
  }
  was_preempted_ = true;
}

Duration ReadingTimes::cost_of_preemption(Tokens context, const ReadingSpeed& speed,
                                          Duration now) const {
  return read_in_ ? *read_in_ + speed.time_for(context - context_when_read_) : now - started_at_;
}

Duration ReadingTimes::protected_stretch() const {
  return std::clamp(2 * read_in_.value_or(Duration()), min_protected_stretch,
                    max_protected_stretch);
}

}  // namespace tazuna
