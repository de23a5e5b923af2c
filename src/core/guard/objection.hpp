#pragma once

#include <optional>
#include <string>

#include "base/chat/guards.hpp"
#include "base/chat/request.hpp"
#include "base/chat/transcript.hpp"

// The checks on what is held until it is whole.

namespace tazuna {

struct Objection {
  bool is_malformed = false;  // else policy forbids it
  std::string cause;          // for the client, so it quotes no output
  std::string correction;     // for the model
  bool is_advice = false;     // the client would take the output as it is
};

// Whether each address among a call's arguments is on one of the hosts.
bool stays_within(const Hosts& hosts, const Json& arguments);

// Objects to a forbidden call, and to a malformed one, which editors would run with no arguments.
std::optional<Objection> check_call(const Guards& guards, const ToolCall& call);

// Checks a JSON answer, both as the model wrote it and as the filters left it.
std::optional<Objection> check_json_answer(const Guards& guards, const Json& schema,
                                           const std::string& written, const std::string& filtered);

// vLLM enforces these itself, unless it is too old or too new to know the field.
std::optional<Objection> check_constrained_answer(const Constraint& form, std::string_view answer);

Objection judges_objection(const Judge& judge, std::string_view reason);

}  // namespace tazuna
