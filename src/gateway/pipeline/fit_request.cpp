#include "gateway/pipeline/fit_request.hpp"

#include <set>
#include <utility>

#include "base/util/digest.hpp"
#include "base/util/text.hpp"
#include "base/wire/json_writer.hpp"
#include "core/policy/planner.hpp"
#include "formats/clients/continue_dev.hpp"

namespace tazuna {
namespace {

constexpr std::size_t max_cache_key_bytes = 1024;

SessionIds session_ids(const Headers& headers, const Request& request) {
  if (const auto id = headers("X-Session-Id"); !id.empty()) {
    return {.id = std::string(id), .is_own_header = true};
  }
  for (const ClientQuirks& client : known_clients()) {
    const auto id = client.session_header.empty() ? "" : headers(client.session_header);
    if (!id.empty()) return {.id = std::string(id)};
  }
  return {.id = request.cache_key, .may_be_shared = true};
}

}  // namespace

Result<Request> with_headers(Result<Request> request, const Headers& headers) {
  static const Pattern item("[^,\\s]+");
  if (!request) return request;
  if (auto mistake = continue_dev::check_set_up(*request))
    return std::unexpected(*std::move(mistake));
  if (request->cache_key.size() > max_cache_key_bytes)
    request->cache_key = hex(sha256(request->cache_key));
  request->client = &client_of(*request, headers);
  if (const std::string priority = lowercase(headers("X-Tazuna-Priority")); !priority.empty()) {
    request->priority = priority_names.find(priority);
    if (!request->priority) {
      return std::unexpected(
          invalid_field("X-Tazuna-Priority", "must be interactive, normal or batch"));
    }
  }
  const std::string classes = lowercase(headers("X-Tazuna-Tools"));
  for (const Span span : item.find_all(classes)) {
    const auto tool_class = tool_class_names.find(span.of(classes));
    if (!tool_class) {
      return std::unexpected(invalid_field(
          "X-Tazuna-Tools", "must list classes: network, shell, write, read or other"));
    }
    request->switched.insert(*tool_class);
  }
  return request;
}

std::optional<Error> fit_to_profile(Request& request, const Headers& headers, Arrival& arrival) {
  arrival.session = session_ids(headers, request);
  const Profile& profile = arrival.profile();
  request.model = model_named(*arrival.settings, profile, std::move(request.model));
  if (request.model.empty() && request.wants_ids) {
    const std::vector<std::string> models = allowed_models(*arrival.settings, profile);
    if (models.size() != 1) return invalid_field("model", "is required, since you have several");
    request.model = models.front();
  }
  if (request.store == true && !profile.session.store_responses) {
    if (request.body["store"].given() || request.background) {
      return invalid_field(
          request.background ? "background" : "store",
          "your profile keeps no responses; send the whole input each time, or ask "
          "the operator to set session.store_responses");
    }
    request.store = false;
  }
  if (request.choices() > 1 && profile.session.keep_history && arrival.session.is_own_header) {
    return invalid_field("n", "must be 1 in a session whose history is kept");
  }
  if (!arrival.memory->try_to_hold(request.bytes_of_choices())) return out_of_memory_budget();
  // One path can lead to either of two routes.
  return request.only_counts ? std::nullopt : check_route(profile, request.route);
}

std::string headers_that_matter(const Headers& headers) {
  std::set<std::string_view> names = {"User-Agent", "X-Session-Id", "X-Tazuna-Tools"};
  for (const ClientQuirks& client : known_clients())
    names.insert({client.header, client.session_header});
  JsonObject object;
  for (const std::string_view name : names) {
    if (!name.empty() && !headers(name).empty()) object.text(name, as_utf8(headers(name)));
  }
  return object.close();
}

}  // namespace tazuna
