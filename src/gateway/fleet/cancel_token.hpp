#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <utility>

#include "base/chat/error.hpp"

namespace tazuna {

// The one way to stop a turn from outside, in whatever phase, with the intent model and the judge
// that work for it. Copies share one state.
class CancelToken {
 public:
  using Callback = std::stop_callback<std::function<void()>>;

  // `error` is for a client that is still there to hear it. Only the first call counts.
  void cancel(std::optional<Error> error = {}) const {
    if (is_cancelled()) return;
    state_->error = std::move(error);
    state_->source.request_stop();
  }

  bool is_cancelled() const { return state_->source.stop_requested(); }
  const std::optional<Error>& error() const { return state_->error; }
  // It runs at the cancel, or at once after one, for as long as the result lives.
  [[nodiscard]] Callback on_cancel(std::function<void()> action) const {
    return Callback(state_->source.get_token(), std::move(action));
  }

 private:
  struct State {
    std::stop_source source;
    std::optional<Error> error;
  };

  std::shared_ptr<State> state_ = std::make_shared<State>();
};

}  // namespace tazuna
