#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "base/chat/error.hpp"
#include "base/chat/request.hpp"
#include "formats/dialect/field.hpp"

namespace tazuna::openai {

// Other routes and dialects read these alike.
void read_chat(const Field& body, Request& request);
std::vector<Tool> read_tools(const Field& field);
void read_format(const Field& body, Request& request);
std::optional<Tokens> read_answer_limit(const Field& body, Tokens min);
void read_logprobs(const Field& body, Request& request);
Json read_logit_bias(const Field& field);
void read_streaming(const Field& body, Request& request);

// A list of messages on its own. Nothing, if it is malformed.
std::vector<Message> parse_messages(const Json& array);

// Reads the body of POST /v1/chat/completions. An error names the field at fault.
Result<Request> parse_request(std::string body_text);

}  // namespace tazuna::openai
