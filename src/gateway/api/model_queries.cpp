#include "gateway/api/model_queries.hpp"

#include <utility>
#include <vector>

#include "base/util/text.hpp"
#include "core/policy/planner.hpp"
#include "formats/dialect/ollama_api.hpp"
#include "formats/dialect/openai_reply.hpp"
#include "gateway/api/http.hpp"

namespace tazuna {
namespace {

constexpr std::string_view one_model_path = "/v1/models/";
constexpr std::size_t max_query_body_bytes = 4096;

// A model that routes by task has the smallest context of those that it leads to.
ListedModel listed(const ModelQuery& query, const std::string& name) {
  const ByName<ModelSettings>& models = query.settings->models;
  const ModelSettings& model = models.at(name);
  auto context = query.fleet.context_of(model.is_router() ? models.at(model.default_model) : model);
  for (const auto& [task, other] : model.by_task) {
    const auto its = query.fleet.context_of(models.at(other));
    if (its && context) context = std::min(*its, *context);
  }
  return {name, context, query.started_unix_s};
}

Result<std::string> describe(const ModelQuery& query, const std::string& asked,
                             std::string (*to_json)(const ListedModel&)) {
  const std::string name = model_named(*query.settings, query.profile, asked);
  if (auto error = check_model(*query.settings, query.profile, name))
    return std::unexpected(*error);
  return to_json(listed(query, name));
}

}  // namespace

bool is_model_query(std::string_view path) {
  return path == "/v1/models" || path.starts_with(one_model_path) ||
         contains(ollama_api::query_paths, path);
}

net::Task<Result<std::string>> answer_model_query(net::Exchange& exchange, ModelQuery query) {
  const std::string_view path = exchange.path();
  if (auto error = check_method(exchange, path == "/api/show" ? "POST" : "GET")) {
    co_return std::unexpected(*std::move(error));
  }
  if (path == "/api/version") co_return std::string(ollama_api::version_json);
  if (path == "/api/show") {
    const auto text = co_await exchange.read_body(
        [](std::size_t bytes) { return bytes <= max_query_body_bytes; });
    const Json body = Json::parse_or_absent(text.value_or(""));
    const Json name = body[body["model"].given() ? "model" : "name"];
    if (!name.given())
      co_return std::unexpected(invalid_field("model", "is required, in a short JSON body"));
    co_return describe(query, std::string(name.text()), ollama_api::show_json);
  }
  if (path.starts_with(one_model_path) && path != one_model_path) {
    co_return describe(query, percent_decode(path.substr(one_model_path.size())),
                       openai::model_json);
  }
  std::vector<ListedModel> models;
  for (const std::string& name : allowed_models(*query.settings, query.profile)) {
    models.push_back(listed(query, name));
  }
  co_return path == "/api/tags" ? ollama_api::tags_json(models) : openai::model_list(models);
}

}  // namespace tazuna
