#include "base/chat/transcript.hpp"

#include <fmt/core.h>

namespace tazuna {
namespace {

constexpr std::string_view call_prefix = "call_";

}  // namespace

std::string call_id(std::string_view turn_id, std::size_t index) {
  return fmt::format("{}{}_{}", call_prefix, turn_id, index);
}

std::string_view turn_of_call(std::string_view id) {
  if (!id.starts_with(call_prefix)) return {};
  id.remove_prefix(call_prefix.size());
  return id.substr(0, id.find('_'));
}

}  // namespace tazuna
