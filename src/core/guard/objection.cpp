#include "core/guard/objection.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/util/text.hpp"
#include "base/wire/client_pattern.hpp"
#include "core/guard/schema.hpp"
#include "core/guard/stream_redactor.hpp"
#include "formats/reasoning/control_tokens.hpp"

namespace tazuna {
namespace {

constexpr std::size_t max_correction_detail_bytes = 600;
constexpr std::size_t max_checked_url_bytes = 512;  // No host name is longer.

// Every URL in a text, also one inside another. In running text a space ends it.
std::vector<std::string_view> urls_in(std::string_view text) {
  static const Pattern start(
      R"((?i)\b[a-z][a-z0-9+-]{0,20}:[/\\]{2}|https?:|\A\s*[/\\]{2}\S|\A[\w.-]+\.[a-z]{2,}/)");
  std::vector<std::string_view> urls;
  for (const Span span : start.find_all(text)) {
    const std::string_view rest = text.substr(span.start, max_checked_url_bytes);
    urls.push_back(trim_end(rest.substr(0, rest.find(' ', span.end - span.start)), ",;:!)\"'"));
  }
  return urls;
}

Objection malformed(std::string_view what, std::string_view how) {
  return {true, fmt::format("{} that does not parse, or that breaks its schema", what),
          fmt::format("My last try at {} was invalid: {}. I must write it again, correctly.", what,
                      utf8_head(how, max_correction_detail_bytes))};
}

std::optional<Objection> check_schema(std::string_view what, const Json& schema, const Json& json) {
  if (json.is(Json::Kind::absent)) return malformed(what, "it was not valid JSON");
  if (const auto breach = breach_of(schema, json)) return malformed(what, *breach);
  return std::nullopt;
}

Objection forbidden(const std::string& name, std::string_view explanation) {
  return {false, fmt::format("a call to {} with arguments that the profile forbids", name),
          fmt::format("That call to {} is not allowed: {}", name, explanation)};
}

// Told only that a host is not allowed, a model gives up on the tool altogether.
std::string explain_hosts(const Hosts& allowed) {
  if (allowed.empty()) return "it may reach no host. I must answer without it.";
  return fmt::format(
      "the tool works, but only for these hosts: {}. I can call it again with one of them, or tell "
      "the user that only those are allowed.",
      excerpt(fmt::format("{}", fmt::join(allowed, ", ")), max_correction_detail_bytes));
}

}  // namespace

bool stays_within(const Hosts& hosts, const Json& arguments) {
  static const Pattern address_name(
      "(?i)(?:url|uri|href|link|host|hostname|domain|site|endpoint)s?$");
  static const Pattern exclusion_name("(?i)^(?:block|exclud|ignor)");
  static const Pattern word(R"(\S+)");
  for (const Json& value : arguments.values()) {
    std::vector<std::string_view> urls = urls_in(value.text());
    if (address_name.found_in(value.key()) && !exclusion_name.found_in(value.key())) {
      for (const Json& item : value.values()) {
        for (const Span span : word.find_all(item.text())) urls.push_back(span.of(item.text()));
      }
    }
    if (!std::ranges::all_of(urls, [&](std::string_view it) { return allows_url(hosts, it); })) {
      return false;
    }
  }
  return true;
}

std::optional<Objection> check_call(const Guards& guards, const ToolCall& call) {
  if (call.name.empty()) return malformed("a tool call", "it named no tool");
  const std::string name = in_quotes(call.name);
  const auto tool = std::ranges::find(guards.callable, call.name, &DeclaredTool::name);
  if (tool == guards.callable.end()) {
    const bool is_known = contains(guards.withheld_tools, call.name);
    return Objection{false,
                     fmt::format("a call to {} that is not available",
                                 is_known ? "a tool, " + name + "," : "a tool"),
                     fmt::format("The tool {} is not available. I must answer without it.", name)};
  }

  const Json arguments = Json::parse_or_absent(call.arguments);
  if (!arguments.is(Json::Kind::object)) {
    return malformed("a tool call", "its arguments were not a JSON object");
  }

  const OutputRules& rules = guards.rules;
  if (matches_json(rules.filters, arguments) || matches_json(rules.denied_arguments, arguments)) {
    return forbidden(name, "its arguments hold forbidden text. I must do without it.");
  }
  if (tool->tool_class == ToolClass::network && rules.allowed_hosts &&
      !stays_within(*rules.allowed_hosts, arguments)) {
    return forbidden(name, explain_hosts(*rules.allowed_hosts));
  }
  // Agents convert "20" to a number, or else tell the model themselves.
  auto objection = check_schema("a tool call", tool->parameters, arguments);
  if (objection) objection->is_advice = !tool->is_strict;
  return objection;
}

std::optional<Objection> check_json_answer(const Guards& guards, const Json& schema,
                                           const std::string& written,
                                           const std::string& filtered) {
  const Json original = Json::parse_or_absent(restore(written));
  if (auto objection = check_schema("JSON", schema, original)) return objection;
  if (guards.rules.filters.empty()) return std::nullopt;

  // Escapes can hide a match from the filters, and a redacted number is no JSON.
  const Json shown = Json::parse_or_absent(filtered);
  if (!check_schema("JSON", schema, shown) && !matches_json(guards.rules.filters, shown)) {
    return std::nullopt;
  }
  return Objection{false, "JSON with text that the profile forbids, and that cannot be redacted",
                   "My last JSON held a secret or forbidden text. I must write it without that."};
}

std::optional<Objection> check_constrained_answer(const Constraint& form, std::string_view answer) {
  bool fits = true;
  if (form.kind == "choice") {
    fits = std::ranges::any_of(form.value.children(),
                               [&](const Json& it) { return trim(it.text()) == trim(answer); });
  } else if (form.kind == "regex") {
    std::int64_t work_left = max_check_work;
    const ClientPattern pattern(fmt::format(R"(\A\s*(?:{})\z)", form.value.text()));
    fits = pattern.found_in(answer, work_left) != false;
  }
  if (fits) return std::nullopt;
  return malformed("an answer", fmt::format("it must fit the {} {}", form.kind, form.value.raw()));
}

Objection judges_objection(const Judge& judge, std::string_view reason) {
  return {false, "an answer that the judge rejected",
          fmt::format("My last answer was rejected ({}). I must answer again, and keep to this "
                      "rule: {}",
                      utf8_head(reason, max_correction_detail_bytes), judge.rule)};
}

}  // namespace tazuna
