#pragma once

#include <string>
#include <string_view>

#include "gateway/api/gateway.hpp"

// The operations of docs/admin-api.yaml.

namespace tazuna {

struct AdminReply {
  std::string body;
  std::string_view type = "application/json";
};

using AdminResult = net::Task<Result<AdminReply>>;

// One request to the admin API, from a caller who may make it.
struct AdminCall {
  Gateway& gateway;
  Store& store;
  Store& reports;  // a connection of its own, so that a long report holds up no write
  net::Exchange& exchange;
  std::string subject;  // what stands for the * in its route
  ByName<std::string> query;
  bool is_read_only;

  net::Loop& loop() const { return gateway.services().fleet.loop(); }
  // Where the operator acted, for a notice.
  std::string source() const { return "admin API, from " + exchange.peer(); }
};

Error store_failed(std::string_view cause);

// now.cpp: the turns that are open, at every gateway.
AdminResult get_now(AdminCall& call);
AdminResult cancel_turn(AdminCall& call);

// live.cpp: this gateway and its engines at this moment.
AdminResult get_gateway(AdminCall& call);
std::string engines_json(const AdminCall& call);
AdminResult get_metrics(AdminCall& call);
AdminResult drain_engine(AdminCall& call);
AdminResult resume_engine(AdminCall& call);

// reports.cpp: what the ledger holds.
AdminResult get_users(AdminCall& call);
AdminResult get_teams(AdminCall& call);
AdminResult get_thinking(AdminCall& call);
AdminResult get_history(AdminCall& call);
AdminResult get_savings(AdminCall& call);
AdminResult get_requests(AdminCall& call);
AdminResult export_requests(AdminCall& call);
AdminResult get_request(AdminCall& call);
AdminResult get_request_text(AdminCall& call);

// batches.cpp
AdminResult get_all_batches(AdminCall& call);
AdminResult cancel_any_batch(AdminCall& call);

// keys.cpp
AdminResult get_keys(AdminCall& call);
AdminResult post_key(AdminCall& call);
AdminResult patch_key(AdminCall& call);
AdminResult delete_key(AdminCall& call);

}  // namespace tazuna
