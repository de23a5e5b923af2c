#pragma once

#include "base/wire/json_writer.hpp"
#include "formats/engine/adapter.hpp"

namespace tazuna::llama_cpp {

// The fields that make the model go on from the final assistant message.
void add_continuation(JsonObject& body, bool in_thought);

Examine examine;

}  // namespace tazuna::llama_cpp
