#pragma once

#include <cstdint>

#include "base/chat/tool_class.hpp"
#include "base/util/enum_names.hpp"

namespace tazuna {

enum class TaskType : std::uint8_t {
  summarise,
  translate,
  code,
  reasoning,
  analysis,
  lookup,
  chat
};
inline constexpr EnumNames<TaskType, 7> task_names = {
    {"summarise", "translate", "code", "reasoning", "analysis", "lookup", "chat"}};

// Who decided. All but `model` mean the built-in rules, and the last four say why not the model.
enum class IntentSource : std::uint8_t { rules, model, late, busy, down, unparsable };
inline constexpr EnumNames<IntentSource, 6> intent_source_names = {
    {"rules", "model", "late", "busy", "down", "unparsable"}};

// What a human message asks for.
struct Intent {
  TaskType task = TaskType::chat;
  bool asks_for_web = false;
  IntentSource source = IntentSource::rules;
};

// A message's intent, and the switches that came with it. It holds for the message's whole tool
// loop.
struct Consent {
  Intent intent;
  ToolClasses switched = {};
};

}  // namespace tazuna
