#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "formats/dialect/dialect.hpp"

// OpenAI's Responses API. What it stores is in core/session/stored_responses.hpp.

namespace tazuna::responses {

// The model sees a tool in a namespace as NAMESPACE__NAME.
inline constexpr std::string_view namespace_separator = "__";

// A custom tool takes free text. To the model it is a function with this one parameter.
inline constexpr std::string_view custom_parameter = "input";

Result<Request> parse_request(std::string body);
std::unique_ptr<ReplyWriter> writer(const ReplyHead& head);

// A background response that has not begun.
std::string queued(const ReplyHead& head);
// The same in another status. `error` has a `code` and a `message`.
std::string with_status(std::string response, std::string_view status, const Json& error = {});

}  // namespace tazuna::responses
