#pragma once

#include <memory>
#include <string>

#include "formats/engine/adapter.hpp"

namespace tazuna::ollama {

std::unique_ptr<Probe> probe(const std::string& upstream);

}  // namespace tazuna::ollama
