#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "formats/dialect/dialect.hpp"

// OpenAI's Responses API, less all that would have the gateway store a response.

namespace tazuna::responses {

// The model sees a tool in a namespace as NAMESPACE__NAME.
inline constexpr std::string_view namespace_separator = "__";

Result<Request> parse_request(std::string body);
std::unique_ptr<ReplyWriter> writer(const ReplyHead& head);

}  // namespace tazuna::responses
