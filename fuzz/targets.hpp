#pragma once

#include <fmt/core.h>

#include <cstdlib>
#include <string_view>

#include "base/wire/json.hpp"
#include "formats/config/settings.hpp"

namespace tazuna::fuzz {

void fuzz_request(std::string_view path, std::string_view body);
// Its first byte picks the engine's abilities, and how the rest is cut.
void fuzz_stream(EngineKind kind, std::string_view input);
void fuzz_config(std::string_view yaml);
void fuzz_guards(std::string_view input);

inline void require(bool holds, std::string_view promise, std::string_view evidence) {
  if (holds) return;
  fmt::print(stderr, "Broken: {}\n{}\n", promise, evidence);
  std::abort();
}

// Whatever came in, what the gateway writes is JSON. It may nest deeper than what it reads.
inline void require_json(std::string_view text) {
  const auto parsed = Json::parse(std::string(text));
  require(parsed || parsed.error().starts_with("it nests"), "it writes JSON", text);
}

}  // namespace tazuna::fuzz
