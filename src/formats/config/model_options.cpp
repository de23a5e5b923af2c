#include "formats/config/model_options.hpp"

#include "base/chat/fields.hpp"
#include "base/wire/json_writer.hpp"

namespace tazuna {
namespace {

constexpr std::size_t max_configured_marker_bytes = 256;

std::expected<std::string, std::string> parse_marker(const std::string& text) {
  if (text.size() <= max_configured_marker_bytes) return text;
  return std::unexpected("is too long for a marker; give only the markup that the model writes");
}

std::optional<TemplateArguments> read_template_arguments(const Entry& entry) {
  if (!entry.present()) return std::nullopt;
  TemplateArguments arguments;
  for (const Entry& member : entry.required("template arguments, or {} for none").members()) {
    if (auto value = member.json()) arguments.emplace(member.name(), *std::move(value));
  }
  return arguments;
}

}  // namespace

ReasoningSettings read_reasoning(const Entry& entry) {
  // A YAML 1.1 tool that rewrites the file takes `on` and `off` for booleans.
  entry.expect_keys({"open", "close", "on", "off"}, {"true", "false"});
  const auto arguments = [&](std::string_view key, std::string_view rewritten) {
    return read_template_arguments(entry[entry[rewritten].present() ? rewritten : key]);
  };
  ReasoningSettings reasoning{.open = entry["open"].parsed(parse_marker),
                              .close = entry["close"].parsed(parse_marker),
                              .on = arguments("on", "true"),
                              .off = arguments("off", "false")};
  if (reasoning.open && reasoning.open == reasoning.close) {
    entry["close"].refuse("is the same as `open`; give what the model writes after its thought");
  }
  return reasoning;
}

std::vector<Json> read_sampling(const Entry& entry, const std::vector<Json>& inherited) {
  entry.expect_keys(sampling_field_names());
  JsonObject fields;
  for (const std::string& name : sampling_field_names()) {
    const auto spelled = entry[name].text();
    if (!spelled) continue;
    // A tool that writes YAML may have quoted it.
    const Json number = Json::parse_or_absent(std::string(trim(*entry[name].json(), "\"")));
    if (number.is(Json::Kind::number)) {
      fields.raw(name, number.raw());
    } else {
      entry[name].refuse("must be a number, as in 0.6");
    }
  }
  for (const Json& field : inherited) {
    if (!entry[field.key()].present()) fields.raw(field.key(), field.raw());
  }
  return Json::parse_or_absent(fields.close()).children();
}

}  // namespace tazuna
