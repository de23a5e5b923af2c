#include "base/chat/request.hpp"

#include <algorithm>
#include <utility>

#include "base/wire/pattern.hpp"

namespace tazuna {

std::string_view name_of(Role role) {
  switch (role) {
    case Role::system: return "system";
    case Role::user: return "user";
    case Role::assistant: return "assistant";
    case Role::tool: return "tool";
  }
  std::unreachable();
}

std::string Message::text() const {
  std::string joined;
  for (const Part& part : parts) {
    if (part.kind == Part::Kind::text) {
      joined.append(joined.empty() ? "" : "\n").append(part.value.text());
    }
  }
  return joined;
}

void Message::surround_text(std::string_view before, std::string_view after) {
  auto first = std::ranges::find(parts, Part::Kind::text, &Part::kind);
  if (first == parts.end()) first = parts.insert(first, Part());
  first->value = Json::of(std::string(before).append(first->value.text()).append(after));
}

bool RequestFields::wants_json() const {
  return response_format["type"].text().starts_with("json");
}

Json RequestFields::answer_schema() const {
  const Json schema = response_format["json_schema"]["schema"];
  return schema.given() ? schema : response_format["schema"];
}

// It is known by the tokens with which models fill in the middle.
bool RequestFields::is_autocomplete() const {
  static const Pattern fill_in(R"(<[|｜]?(?:fim[_▁-]|code_(?:prefix|suffix))|<PRE> |\[SUFFIX\])");
  return fill_in.found_in(completion_prompt.text());
}

}  // namespace tazuna
