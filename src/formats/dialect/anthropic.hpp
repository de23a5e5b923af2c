#pragma once

#include <memory>
#include <string>

#include "formats/dialect/dialect.hpp"

// Anthropic's Messages API.

namespace tazuna::anthropic {

Result<Request> parse_request(std::string body);
Result<Request> parse_count(std::string body);

std::unique_ptr<ReplyWriter> writer(const ReplyHead& head);
std::unique_ptr<ReplyWriter> count_writer(const ReplyHead& head);
std::string error_body(const Error& error);

}  // namespace tazuna::anthropic
