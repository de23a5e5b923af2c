#include "base/chat/request.hpp"

#include <algorithm>
#include <utility>

#include "base/wire/json_writer.hpp"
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

std::string_view name_of(Part::Kind kind) {
  constexpr EnumNames<Part::Kind, 6> names = {{"text", "image", "video", "audio", "audio", "file"}};
  return names.of(kind);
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

int Request::choices() const {
  return choices_per_prompt * std::max(static_cast<int>(completion_prompts.size()), 1);
}

std::size_t Request::bytes_of_other_prompts(int index) const {
  if (completion_prompts.size() < 2) return 0;
  std::size_t written = 0;
  for (const Json& prompt : completion_prompts) written += prompt.raw().size();
  written -= completion_prompts[static_cast<std::size_t>(index / choices_per_prompt)].raw().size();
  return body_bytes() * written / body.raw().size();
}

std::size_t Request::bytes_of_choices() const {
  std::size_t total = 0;
  for (int i = 0; i < choices(); ++i) total += body_bytes() - bytes_of_other_prompts(i);
  return total;
}

Request Request::for_choice(int index) const {
  Request one = *this;
  one.turns_in_reply = choices();
  one.other_prompts_bytes = bytes_of_other_prompts(index);
  one.choice = index;
  one.choices_per_prompt = 1;
  if (!std::exchange(one.completion_prompts, {}).empty()) {
    one.completion_prompt =
        completion_prompts[static_cast<std::size_t>(index / choices_per_prompt)];
  }
  // With one seed they would all be the same.
  for (Json& field : one.sampling) {
    if (const auto seed = field.integer(); field.key() == "seed" && seed >= 0) {
      const auto next =
          static_cast<std::uint64_t>(*seed) + static_cast<unsigned>(index % choices_per_prompt);
      field = json_member("seed", std::to_string(next));
    }
  }
  return one;
}

}  // namespace tazuna
