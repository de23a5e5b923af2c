#include "core/schedule/breaker.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace tazuna {
namespace {

using namespace std::chrono_literals;

// The last is short enough that a recovered engine is used again within two seconds.
constexpr std::array back_offs = {100ms, 400ms, 1000ms, 1500ms};

}  // namespace

Duration back_off_after(int setbacks) {
  return back_offs.at(static_cast<std::size_t>(std::clamp<int>(setbacks, 1, back_offs.size()) - 1));
}

bool Breaker::is_engine_to_blame(const std::string& user) {
  const bool is_second_user = last_failed_user_ && last_failed_user_ != user;
  last_failed_user_ = user;
  return is_second_user;
}

bool Breaker::on_progress(Pass& pass) {
  last_failed_user_.reset();
  // While it is open, text may still arrive that was sent before the crash.
  if (open_ || std::exchange(pass.progressed_after_trips, trips_) == trips_) return false;
  trips_without_progress_ = 0;
  window_ = window_ > unlimited / 2 ? unlimited : 2 * window_;
  return true;
}

bool Breaker::trip() {
  if (std::exchange(open_, true)) return false;
  window_ = 1;
  ++trips_;
  trips_without_progress_ = std::min<int>(trips_without_progress_ + 1, back_offs.size());
  return true;
}

int Breaker::slots(int configured) const {
  return open_ ? 0 : std::min(window_, configured);
}

}  // namespace tazuna
