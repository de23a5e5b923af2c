#pragma once

#include <array>
#include <map>
#include <optional>
#include <string_view>

#include "base/chat/effort.hpp"
#include "base/chat/request.hpp"
#include "formats/config/settings.hpp"

namespace tazuna {

// How a template is told whether to think, and how much.
struct ThinkingSwitch {
  TemplateArguments on = {};
  TemplateArguments off = {};
  // Off changes how the model's turn begins. Otherwise the model is at most asked not to think.
  bool is_firm = false;
  // The levels that the model has. One that is its default has no arguments.
  std::map<Effort, TemplateArguments> efforts = {};

  // An effort becomes the highest level that is no higher, or else the lowest.
  TemplateArguments arguments(bool thinks, std::optional<Effort> effort = {}) const;
  bool uses(std::string_view key) const { return on.contains(key) || off.contains(key); }
};

// The values are JSON.
struct KnownSwitch {
  std::string_view key;
  std::string_view on;
  std::string_view off;
};

inline constexpr std::string_view usual_switch_key = "enable_thinking";
inline constexpr std::string_view usual_effort_key = "reasoning_effort";
inline constexpr std::string_view budget_key = "thinking_budget";

inline constexpr auto known_switches = std::to_array<KnownSwitch>({
    {usual_switch_key, "true", "false"},
    {"thinking", "true", "false"},
    {"thinking_mode", R"("enabled")", R"("disabled")"},
    {"reasoning", "true", "false"},
    {budget_key, "-1", "0"},
    {"disable_reasoning", "false", "true"},
});

// For a template that has none of those.
inline constexpr auto known_effort_switches = std::to_array<KnownSwitch>({
    {usual_effort_key, R"("high")", R"("none")"},
    {usual_effort_key, R"("high")", R"("no_think")"},
    {usual_effort_key, R"("high")", R"("minimal")"},
});

inline constexpr auto known_effort_keys =
    std::to_array<std::string_view>({usual_effort_key, "thinking_effort", "reasoning_strength"});

// For a model whose template cannot be seen: the two switches that most families read.
ThinkingSwitch usual_switch();

// Whether some template switches thinking, or sets its effort, by this key.
bool is_thinking_argument(std::string_view key);
// What a client's chat_template_kwargs ask for, in any family's words.
ThinkingWish wish_in(const Json& template_arguments);

}  // namespace tazuna
