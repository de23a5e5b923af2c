#include "formats/dialect/question.hpp"

#include <fmt/core.h>

#include "base/wire/json_writer.hpp"

namespace tazuna {

std::string question_body(std::string_view model,
                          const std::vector<std::pair<Role, std::string_view>>& messages,
                          std::string_view schema, Tokens max_tokens) {
  JsonArray array;
  for (const auto& [role, text] : messages) {
    array.raw(JsonObject().text("role", name_of(role)).text("content", text).close());
  }
  return JsonObject()
      .text("model", model)
      .raw("messages", array.close())
      .raw("response_format",
           fmt::format(R"({{"type":"json_schema","json_schema":{{"name":"verdict","schema":{}}}}})",
                       schema))
      .text("reasoning_effort", "none")
      .number("max_tokens", max_tokens)
      .number("temperature", 0)
      .close();
}

}  // namespace tazuna
