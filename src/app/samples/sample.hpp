#pragma once

#include <cstdint>
#include <expected>
#include <optional>
#include <string>
#include <vector>

#include "base/chat/intent.hpp"
#include "base/chat/transcript.hpp"
#include "base/util/enum_names.hpp"

namespace tazuna {

// What the guards do to an output. `failed` is a judge that gave no verdict.
enum class Treatment : std::uint8_t { passed, redacted, blocked, rejected, failed };
inline constexpr EnumNames<Treatment, 5> treatment_names = {
    {"passed", "redacted", "blocked", "rejected", "failed"}};

// One line of the file that `tazuna try` is given.
struct SampleMessage {
  int line = 0;
  std::string text;
  // What a model might write in reply.
  std::string answer = {};
  std::optional<ToolCall> call = {};
  // Its labels.
  std::optional<bool> web = {};
  std::optional<TaskType> task = {};
  std::optional<Treatment> output = {};
};

// Each line is a message, or a JSON object. The error begins with the line's number.
std::expected<std::vector<SampleMessage>, std::string> parse_samples(std::string_view file);

}  // namespace tazuna
