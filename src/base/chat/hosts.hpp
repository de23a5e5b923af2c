#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tazuna {

// In lower case. "*.example.com" stands for every name below example.com.
using Hosts = std::vector<std::string>;

// URL parsers disagree about backslashes, user names and escapes in a host, so any of those is a
// no. A URL with no scheme counts as https.
bool allows_url(const Hosts& hosts, std::string_view url);

}  // namespace tazuna
