#pragma once

#include "base/chat/prompt.hpp"
#include "gateway/fleet/fleet.hpp"

namespace tazuna {

// The prompt's tokens, as an engine of the model counts them. Failing that, an estimate.
net::Task<Tokens> count_prompt(Fleet& fleet, const ModelSettings& model, const Prompt& prompt,
                               bool thinks);

}  // namespace tazuna
