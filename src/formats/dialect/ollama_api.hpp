#pragma once

#include <array>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "formats/dialect/dialect.hpp"

// Ollama's API, as clients speak it to the gateway.

namespace tazuna::ollama_api {

Result<Request> parse_chat(std::string body);
// With `raw`, it is on the completions route.
Result<Request> parse_generate(std::string body);
// Also the older /api/embeddings.
Result<Request> parse_embed(std::string body);

std::unique_ptr<ReplyWriter> chat_writer(const ReplyHead& head);
std::unique_ptr<ReplyWriter> generate_writer(const ReplyHead& head);
std::unique_ptr<ReplyWriter> embed_writer(const ReplyHead& head);
std::string error_body(const Error& error);

// These tell of the models, and start no turn.
inline constexpr std::array<std::string_view, 3> query_paths = {"/api/tags", "/api/show",
                                                                "/api/version"};
std::string tags_json(const std::vector<ListedModel>& models);
std::string show_json(const ListedModel& model);
// That of the API which this follows. Clients compare it, to know what they may send.
inline constexpr std::string_view version_json = R"({"version":"0.24.0"})";

}  // namespace tazuna::ollama_api
