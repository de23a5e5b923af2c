#pragma once

#include <expected>
#include <string>

#include "gateway/fleet/engine.hpp"

namespace tazuna {

// What the engine can do with a model: as it is known, or else as a probe over `client` finds. The
// error is how the leg that needed to know has ended.
net::Task<std::expected<ProbedCapabilities, Ending>> probe_model(Engine& engine,
                                                                 const ModelSettings& model,
                                                                 net::Client& client);

}  // namespace tazuna
