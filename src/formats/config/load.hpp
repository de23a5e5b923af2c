#pragma once

#include <cstdint>
#include <expected>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/config/settings.hpp"

namespace tazuna {

struct Mistake {
  int line = 1;
  std::string path;  // such as profiles.editor.thinking.max; empty for the file as a whole
  std::string problem;

  auto operator<=>(const Mistake&) const = default;
};

using Environment = std::function<std::optional<std::string>(const std::string& name)>;

// A command that neither serves nor tests an engine runs without the variables that hold keys.
enum class Keys : std::uint8_t { read, skipped };

// Returns the settings, or every mistake in the order of their lines. Relative paths start at
// `folder`.
std::expected<Settings, std::vector<Mistake>> load_settings(const std::string& yaml,
                                                            const std::string& folder,
                                                            const Environment& environment,
                                                            Keys keys = Keys::read);

// A key travels in a header, so it must be visible ASCII. The error never repeats it.
std::expected<std::string, std::string> parse_key(std::string_view text);

}  // namespace tazuna
