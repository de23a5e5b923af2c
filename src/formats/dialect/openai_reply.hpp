#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "formats/dialect/dialect.hpp"

namespace tazuna::openai {

std::unique_ptr<ChoiceWriter> chat_writer(const ReplyHead& head);
std::unique_ptr<ChoiceWriter> completion_writer(const ReplyHead& head);

std::string error_json(const Error& error);
std::string error_body(const Error& error);
std::string model_json(const ListedModel& model);
std::string model_list(const std::vector<ListedModel>& models);

}  // namespace tazuna::openai
