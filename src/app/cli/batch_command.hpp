#pragma once

#include <optional>
#include <string>

#include "app/cli/operate.hpp"

namespace tazuna {

inline constexpr const char* user_key_variable = "TAZUNA_KEY";

struct BatchOptions {
  std::string subject;  // a file, or the id of a batch to wait for again
  std::string url = "http://127.0.0.1:8700";
  std::string key = {};
};

// Submits a file as a client would, waits, and prints the results and then the errors. Returns why
// not every line was answered, if so.
std::optional<Complaint> batch_command(const BatchOptions& options);

}  // namespace tazuna
