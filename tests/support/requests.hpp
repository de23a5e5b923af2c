#pragma once

#include <string>
#include <string_view>

#include "base/chat/prompt.hpp"
#include "formats/dialect/openai_request.hpp"

namespace tazuna {

// A chat body with one message, and `more` members.
inline std::string body_with(std::string_view more) {
  return R"({"model":"m","messages":[{"role":"user","content":"Hello"}])" +
         (more.empty() ? "" : "," + std::string(more)) + "}";
}

inline Request request_with(std::string_view more = "") {
  return openai::parse_request(body_with(more)).value();
}

inline Prompt prompt_with(std::string_view more = "") {
  return Prompt(request_with(more));
}

}  // namespace tazuna
