#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "gateway/fleet/fleet.hpp"
#include "io/net/exchange.hpp"

// The paths that tell a user about their models, in OpenAI's API and in Ollama's.

namespace tazuna {

bool is_model_query(std::string_view path);

struct ModelQuery {
  const Fleet& fleet;
  SharedSettings settings;
  const Profile& profile;
  std::int64_t started_unix_s;
};

net::Task<Result<std::string>> answer_model_query(net::Exchange& exchange, ModelQuery query);

}  // namespace tazuna
