#pragma once

#include <functional>
#include <memory>
#include <string>

namespace tazuna::net {

// Threads for work that would hold up the loop. Each user's jobs run one at a time, in order, so
// one user can take one thread and no more.
class Workers {
 public:
  static constexpr int usual_threads = 8;

  // With no threads, a job runs before post() returns.
  explicit Workers(int threads);
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers();

  // From the loop's thread.
  void post(const std::string& user, std::move_only_function<void()> job);

 private:
  struct State;
  int threads_;
  std::unique_ptr<State> state_;  // made for the first job
};

}  // namespace tazuna::net
