#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "formats/config/settings.hpp"

namespace tazuna {

void set_log_format(LogFormat format);
// For simulations, whose faults would fill a screen.
void silence_log();

// A message and its fields. Whatever they hold, it stays one line, and no field can forge another.
class LogLine {
 public:
  explicit LogLine(std::string_view message);

  // An empty text is left out.
  LogLine& with(std::string_view name, std::string_view text);
  LogLine& with(std::string_view name, std::int64_t number);

  void info() { write("info"); }
  void warn() { write("warning"); }
  void error() { write("error"); }

 private:
  void write(std::string_view level);
  std::string& begin_field(std::string_view name);

  std::string line_;
};

}  // namespace tazuna
