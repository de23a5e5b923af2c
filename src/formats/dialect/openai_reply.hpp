#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "formats/dialect/dialect.hpp"

namespace tazuna::openai {

std::unique_ptr<ReplyWriter> chat_writer(const ReplyHead& head);
std::unique_ptr<ReplyWriter> completion_writer(const ReplyHead& head);

std::string error_json(const Error& error);
std::string error_body(const Error& error);
std::string model_list(const std::vector<std::string>& names, std::int64_t created_unix_s);

}  // namespace tazuna::openai
