#pragma once

#include "app/admin/call.hpp"

namespace tazuna {

// The admin listener's routes, and who may use them. Its keys travel only in a header, and it
// allows no other origin, so another site can do nothing with an operator's browser.
class Admin {
 public:
  Admin(Gateway& gateway, Store& store, Store& reports)
      : gateway_(gateway), store_(store), reports_(reports) {}

  net::Task<> handle(net::Exchange& exchange);

 private:
  AdminResult route(net::Exchange& exchange);
  // Returns whether the caller may only read.
  Result<bool> identify(const net::Exchange& exchange);

  Gateway& gateway_;
  Store& store_;
  Store& reports_;
};

}  // namespace tazuna
