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

constexpr bool needs_thought(TaskType task) {
  return task == TaskType::code || task == TaskType::reasoning || task == TaskType::analysis;
}

constexpr bool rewrites_text(TaskType task) {
  return task == TaskType::summarise || task == TaskType::translate;
}

// Who decided. From `late` to `unparsable` the rules did, and the name says why not the model.
// A message is `unread` if nothing in its plan depends on its intent.
enum class IntentSource : std::uint8_t { rules, model, late, busy, down, unparsable, unread };
inline constexpr EnumNames<IntentSource, 7> intent_source_names = {
    {"rules", "model", "late", "busy", "down", "unparsable", "unread"}};

// What showed that a message asks for the web, or may want it. `offer` is a yes to the gateway's
// own.
enum class WebSource : std::uint8_t { rules, model, offer };
inline constexpr EnumNames<WebSource, 3> web_source_names = {{"rules", "model", "offer"}};

// What a human message asks for.
struct Intent {
  TaskType task = TaskType::chat;
  bool asks_for_web = false;
  IntentSource source = IntentSource::rules;
  WebSource web_source = WebSource::rules;
  bool may_want_web = false;      // though it does not clearly ask
  bool may_need_thought = false;  // though its task type needs none
};

// A message's intent, and the switches that came with it. It holds for the message's whole tool
// loop.
struct Consent {
  Intent intent;
  ToolClasses switched = {};
};

}  // namespace tazuna
