#pragma once

#include "formats/engine/adapter.hpp"

namespace tazuna::ollama {

Examine examine;

}  // namespace tazuna::ollama
