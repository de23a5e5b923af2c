#pragma once

#include "gateway/pipeline/services.hpp"

namespace tazuna {

// The prompt's tokens, as an engine of the model counts them. Failing that, an estimate.
net::Task<Tokens> count_prompt(Fleet& fleet, const ModelSettings& model, const Request& request,
                               bool thinks);

}  // namespace tazuna
