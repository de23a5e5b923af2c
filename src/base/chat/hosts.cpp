#include "base/chat/hosts.hpp"

#include <algorithm>

#include "base/util/text.hpp"
#include "base/wire/pattern.hpp"

namespace tazuna {

bool allows_url(const Hosts& hosts, std::string_view url) {
  static const Pattern plain(R"(\A(?:https?://)?([a-z0-9_.-]+)(?::\d+)?(?:[/?#]|\z))");
  const std::string lower = lowercase(trim(url));
  const std::string_view host = trim_end(plain.capture(lower).value_or(""), ".");
  return !host.empty() && std::ranges::any_of(hosts, [&](std::string_view allowed) {
    return allowed.starts_with("*.") ? host.ends_with(allowed.substr(1)) : host == allowed;
  });
}

}  // namespace tazuna
