#pragma once

#include <string>
#include <string_view>

namespace tazuna {

// 32 bytes.
std::string sha256(std::string_view bytes);

}  // namespace tazuna
