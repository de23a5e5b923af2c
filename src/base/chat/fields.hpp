#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/wire/json.hpp"

namespace tazuna {

// What becomes of a top-level field of a request.
enum class FieldUse : std::uint8_t {
  read,       // the gateway acts on it
  format,     // it gives the answer a form, so it is obeyed or refused, and never dropped
  sampling,   // a number that goes to the engine unchanged
  forbidden,  // would escape policy, so it never reaches an engine
  unknown,    // reaches only an engine that lists it in pass_fields
};

FieldUse use_of_field(std::string_view name);
std::vector<std::string> sampling_field_names();

// Engines merge chat_template_kwargs over their own arguments to the template, so some keys
// could swap the prompt or the tools.
bool escapes_through_template(const Json& argument);

}  // namespace tazuna
