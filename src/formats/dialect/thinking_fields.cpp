#include "formats/dialect/thinking_fields.hpp"

#include <algorithm>
#include <array>

#include "base/util/text.hpp"
#include "formats/dialect/reading.hpp"
#include "formats/reasoning/thinking_switch.hpp"

namespace tazuna {
namespace {

// Each is a boolean, an effort or an object.
constexpr auto switch_fields =
    std::to_array<std::string_view>({usual_switch_key, "think", "thinking", "reasoning"});
constexpr auto budget_fields = std::to_array<std::string_view>(
    {"thinking_token_budget", "thinking_budget_tokens", "thinking_budget",
     "reasoning_budget_tokens", "reasoning_budget"});

class WishReader {
 public:
  void read_switch(const Field& field) {
    if (field.is(Json::Kind::object)) {
      read_object(field);
    } else if (effort_names.find(field.json().text()) || field.json().text() == "none") {
      read_effort(field);
    } else {
      read_boolean(field);
    }
  }

  void read_effort(const Field& field) {
    if (!field.given()) return;
    const std::string level(field.string().text());
    const std::optional<Effort> effort = effort_names.find(level);
    if (!effort && level != "none") {
      field.refuse("must be none, minimal, low, medium, high, xhigh or max");
    }
    (effort ? wish.wanted : wish.declined) = true;
    if (effort) wish.effort = effort;
  }

  void read_budget(const Field& field) {
    wish.wanted = wish.wanted || field.given();
    if (const auto budget = field.limit(0)) {
      wish.ceiling = std::min(*budget, wish.ceiling.value_or(*budget));
    }
  }

  ThinkingWish wish;
  bool is_adaptive = false;

 private:
  void read_boolean(const Field& field) {
    if (const auto is_on = field.boolean()) (*is_on ? wish.wanted : wish.declined) = true;
  }

  // Anthropic's `thinking`, and OpenAI's and OpenRouter's `reasoning`.
  void read_object(const Field& field) {
    if (field["type"].given()) {
      const std::string type = type_of(field);
      if (type != "enabled" && type != "adaptive" && type != "disabled") {
        refuse_type(field, "enabled, adaptive or disabled");
      }
      (type == "disabled" ? wish.declined : wish.wanted) = true;
      is_adaptive = type == "adaptive";
    }
    read_boolean(field["enabled"]);
    read_effort(field["effort"]);
    for (const char* name : {"budget_tokens", "max_tokens"}) read_budget(field[name]);
    wish.hidden = wish.hidden || field["exclude"].boolean() == true ||
                  field["display"].string().text() == "omitted";
  }
};

}  // namespace

bool is_thinking_field(std::string_view name) {
  return contains(switch_fields, name) || contains(budget_fields, name) ||
         name == usual_effort_key || name == "include_reasoning";
}

ThinkingWish read_thinking(const Field& body) {
  const Field options = body["chat_template_kwargs"];
  options[usual_switch_key].as(Json::Kind::boolean);  // Only this one is that in every template.
  WishReader reader{.wish = wish_in(options.json())};
  for (const std::string_view name : switch_fields) reader.read_switch(body[name]);
  for (const std::string_view name : budget_fields) reader.read_budget(body[name]);
  reader.read_effort(body[usual_effort_key]);
  reader.read_effort(body["output_config"]["effort"]);
  ThinkingWish wish = reader.wish;
  if (reader.is_adaptive) wish.wanted = false;  // That leaves it to the task.
  wish.hidden = wish.hidden || body["include_reasoning"].boolean() == false ||
                body["reasoning_format"].json().text() == "hidden";
  return wish;
}

}  // namespace tazuna
