#include "gateway/api/operations.hpp"

#include <fmt/core.h>

#include "base/util/nearest.hpp"
#include "base/util/text.hpp"
#include "base/wire/pattern.hpp"

namespace tazuna {

std::optional<std::string> match_path(std::string_view route, std::string_view path) {
  const std::size_t star = route.find('*');
  if (star == std::string_view::npos) return route == path ? std::optional("") : std::nullopt;
  if (path.size() < route.size() || !path.starts_with(route.substr(0, star)) ||
      !path.ends_with(route.substr(star + 1))) {
    return std::nullopt;
  }
  const std::string_view subject = path.substr(star, path.size() - route.size() + 1);
  return subject.contains('/') ? std::nullopt : std::optional(percent_decode(subject));
}

Result<ByName<std::string>> read_query(std::string query, const std::vector<std::string>& known) {
  static const Pattern pair("[^&]+");
  std::ranges::replace(query, '+', ' ');
  ByName<std::string> values;
  if (known.empty()) return values;
  for (const Span span : pair.find_all(query)) {
    const std::string_view text = span.of(query);
    const std::size_t equals = std::min(text.find('='), text.size());
    const std::string name = percent_decode(text.substr(0, equals));
    if (!contains(known, name)) {
      return std::unexpected(invalid_field(
          "query", fmt::format("{} is unknown; {}", in_quotes(name), suggest(name, known))));
    }
    values[name] = percent_decode(text.substr(std::min(equals + 1, text.size())));
  }
  return values;
}

}  // namespace tazuna
