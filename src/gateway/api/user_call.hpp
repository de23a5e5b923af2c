#pragma once

#include <optional>
#include <string>
#include <utility>

#include "gateway/batch/batch_runner.hpp"
#include "io/net/exchange.hpp"
#include "io/net/off_loop.hpp"

// The paths for what is a user's own: files, batches, responses and usage.

namespace tazuna {

// One request to such a path, with a valid key.
struct UserCall {
  const Services& services;
  Store& store;
  BatchRunner& batches;
  MemoryBudget& memory;
  net::Exchange& exchange;
  Key key;
  SharedSettings settings;
  std::int64_t unix_ms;
  std::string subject = {};  // what stands for the * in its route
  ByName<std::string> query = {};

  const std::string& account() const { return key.user.account; }
  const Profile& profile() const { return key.user.profile_in(*settings); }
  net::Loop& loop() const { return services.fleet.loop(); }

  template <typename Work>
  auto in_store(Database::Transaction kind, Work work) const {
    return ask_in_transaction(loop(), store, kind, std::move(work));
  }
};

// A JSON body. It is empty if the reply has been sent, or the client has left.
using UserResult = net::Task<Result<std::string>>;

// user_routes.cpp
bool is_user_route(std::string_view path);
net::Task<> answer_user_call(UserCall call);
Result<Page> page_of(const UserCall& call, std::int64_t usual_limit, std::int64_t max_limit);

// usage.cpp
UserResult get_usage(UserCall& call);

// upload.cpp
UserResult post_file(UserCall& call);

// files.cpp
UserResult get_files(UserCall& call);
UserResult get_file(UserCall& call);
UserResult get_file_content(UserCall& call);
UserResult delete_file(UserCall& call);

// batches.cpp
UserResult post_batch(UserCall& call);
UserResult get_batches(UserCall& call);
UserResult get_batch(UserCall& call);
UserResult post_batch_cancel(UserCall& call);

// responses.cpp
UserResult post_background_response(UserCall& call, const Arrival& arrival);
UserResult get_response(UserCall& call);
UserResult post_response_cancel(UserCall& call);
UserResult delete_response(UserCall& call);

}  // namespace tazuna
