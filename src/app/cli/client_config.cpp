#include "app/cli/client_config.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "app/doctor/blocking_engine_client.hpp"
#include "base/util/nearest.hpp"
#include "base/util/text.hpp"
#include "formats/clients/recipes.hpp"

namespace tazuna {
namespace {

constexpr Tokens assumed_context = 32'768;

std::expected<std::string, std::string> base_url(const ClientOptions& options,
                                                 const Settings& settings) {
  if (options.url.empty()) {
    HostPort address = settings.listen;
    if (address.host == "0.0.0.0" || address.host == "::") address.host = "127.0.0.1";
    return (settings.tls ? "https://" : "http://") + to_string(address);
  }
  const auto url = parse_engine_url(options.url);
  if (!url || url->scheme == EngineUrl::Scheme::unix_socket) {
    return std::unexpected(
        "--url: must be where clients reach the gateway, as in https://llm.example.com");
  }
  const std::string_view text = trim_end(options.url, "/");
  return std::string(text.ends_with("/v1") ? text.substr(0, text.size() - 3) : text);
}

std::expected<std::string, std::string> chosen_model(const ClientOptions& options,
                                                     const Settings& settings) {
  const std::vector<std::string> names = names_in(settings.models);
  if (options.model.empty()) return names.empty() ? "MODEL" : names.front();
  if (names.empty() || settings.models.contains(options.model)) return options.model;
  return std::unexpected(fmt::format("--model: unknown model {}; {}", in_quotes(options.model),
                                     suggest(options.model, names)));
}

// The smallest that an engine reports for the model, or for one that it routes to.
std::optional<Tokens> ask_for_context(const Settings& settings, const std::string& name) {
  const auto asked = settings.models.find(name);
  if (asked == settings.models.end()) return std::nullopt;
  std::set<std::string> served = {asked->second.is_router() ? asked->second.default_model : name};
  for (const auto& [task, routed] : asked->second.by_task) served.insert(routed);

  std::optional<Tokens> smallest;
  for (const std::string& each : served) {
    const ModelSettings& model = settings.models.at(each);
    for (const std::string& engine : model.engines) {
      BlockingEngineClient client(settings.engines.at(engine));
      const auto facts = client.survey();
      const auto context = facts ? client.context_of(*facts, model.upstream) : std::nullopt;
      if (context) smallest = std::min(*context, smallest.value_or(*context));
    }
  }
  return smallest;
}

}  // namespace

std::vector<std::string> configurable_clients() {
  std::vector<std::string> names;
  names.reserve(recipes.size());
  for (const Recipe& recipe : recipes) names.emplace_back(recipe.name);
  return names;
}

std::expected<ClientConfig, std::string> client_config(const ClientOptions& options,
                                                       const Settings& settings) {
  const auto url = base_url(options, settings);
  if (!url) return std::unexpected(url.error());
  const auto model = chosen_model(options, settings);
  if (!model) return std::unexpected(model.error());

  const Recipe& recipe = *std::ranges::find(recipes, options.name, &Recipe::name);
  const auto quoted = recipe.is_shell ? shell_quoted : json_string;
  const bool needs_context = recipe.text.contains("{context}") || recipe.text.contains("{input}");
  auto known_context = options.context;
  if (!known_context && needs_context) known_context = ask_for_context(settings, *model);
  const Tokens context = known_context.value_or(assumed_context);
  const Tokens output = context / 4;
  std::string advice(recipe.where);
  if (!known_context && needs_context) {
    advice += fmt::format(
        "\nNo engine gave the model's context size, so this assumes {} tokens. Correct it with "
        "--context.",
        context);
  }
  return ClientConfig{
      std::move(advice),
      fmt::format(fmt::runtime(recipe.text), fmt::arg("url", quoted(*url)),
                  fmt::arg("v1", quoted(*url + "/v1")),
                  fmt::arg("chat", quoted(*url + "/v1/chat/completions")),
                  fmt::arg("key", quoted(options.key)), fmt::arg("model", quoted(*model)),
                  fmt::arg("provided_model", quoted("tazuna/" + *model)),
                  fmt::arg("context", context), fmt::arg("input", context - output),
                  fmt::arg("output", output))};
}

}  // namespace tazuna
