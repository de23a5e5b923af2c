#pragma once

#include <expected>
#include <string>

#include "app/cli/operate.hpp"
#include "core/budget/learner.hpp"

namespace tazuna {

// What a running gateway would know of one user, from the configuration and the store.
struct KnownUser {
  User user;
  Learner learner;
};

std::expected<KnownUser, Complaint> find_user(const Settings& settings, const std::string& name);

}  // namespace tazuna
