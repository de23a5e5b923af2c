#include "io/net/workers.hpp"

#include <boost/asio/post.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/thread_pool.hpp>

#include <map>
#include <utility>

namespace tazuna::net {

struct Workers::State {
  explicit State(int threads) : pool(static_cast<std::size_t>(threads)) {}

  boost::asio::thread_pool pool;
  std::map<std::string, boost::asio::strand<boost::asio::thread_pool::executor_type>> by_user;
};

Workers::Workers(int threads) : threads_(threads) {}

Workers::~Workers() {
  if (state_) state_->pool.join();
}

void Workers::post(const std::string& user, std::move_only_function<void()> job) {
  if (threads_ == 0) {
    job();
    return;
  }
  if (!state_) state_ = std::make_unique<State>(threads_);
  const auto strand = state_->by_user.try_emplace(user, state_->pool.get_executor()).first;
  boost::asio::post(strand->second, std::move(job));
}

}  // namespace tazuna::net
