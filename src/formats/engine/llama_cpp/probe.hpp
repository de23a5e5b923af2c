#pragma once

#include <memory>
#include <string>

#include "base/wire/json_writer.hpp"
#include "formats/engine/adapter.hpp"

namespace tazuna::llama_cpp {

// The fields that make the model go on from the final assistant message.
void add_continuation(JsonObject& body, bool in_thought);

std::unique_ptr<Probe> probe(const std::string& upstream);

}  // namespace tazuna::llama_cpp
