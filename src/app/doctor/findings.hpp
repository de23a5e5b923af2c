#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "app/doctor/test_request.hpp"
#include "base/util/enum_names.hpp"
#include "formats/engine/survey.hpp"

// What the results of `tazuna doctor`'s tests mean, and what fixes them. No I/O.

namespace tazuna {

struct Finding {
  enum class Status : std::uint8_t {
    ok,
    unknown,  // the test could not tell
    warning,  // turns are served, but less well or less safely
    broken,   // turns that the configuration allows will fail
  };
  Status status;
  std::string detail;
  std::string fix = {};
};

inline constexpr EnumNames<Finding::Status, 4> finding_status_names = {
    {"ok", "unknown", "warning", "broken"}};

inline constexpr std::string_view test_tool = "lookup";

// The most that any profile asks of a model.
struct ModelNeeds {
  bool tools = false;
  Tokens thinking = 0;
};

ModelNeeds needs_of(const Settings& settings, const std::string& model);
// Whether the reply has a whole call to `test_tool`.
bool made_test_call(const TestResult& test);
// Whether its answer has one as text, in a form that the gateway turns into a real call.
bool wrote_test_call(const TestResult& test);

Finding assess_survey(const EngineSettings& engine, const Result<EngineFacts>& facts);
Finding assess_answer(const LegContext& context, const ModelSettings& model,
                      const EngineFacts& facts, const TestResult& test);
// For a model that failed to chat, but serves `route`.
Finding assess_other_route(Route route, const Error& chat_failure);
Finding assess_reasoning(const LegContext& context, const TestResult& test);
Finding assess_format(const LegContext& context, const ModelSettings& model,
                      const TestResult& test);
// There is no test request where the probe found that it cannot work.
Finding assess_continuation(const LegContext& context, const std::optional<TestResult>& test);
Finding assess_tools(const LegContext& context, const ModelNeeds& needs, const TestResult& test,
                     bool model_thinks);
Finding assess_context(const LegContext& context, const ModelNeeds& needs);
// Both tests were sent with no key. The second is for an engine that has a `keyless_chat_path`.
Finding assess_key(const LegContext& context, const TestResult& usual,
                   const std::optional<TestResult>& by_other_path);

}  // namespace tazuna
