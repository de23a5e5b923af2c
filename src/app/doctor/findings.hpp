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

inline constexpr Spelling<Finding::Status, 4> finding_status_names = {
    {"ok", "unknown", "warning", "broken"}};

inline constexpr std::string_view trial_tool = "lookup";

// The most that any profile asks of a model.
struct ModelNeeds {
  bool tools = false;
  Tokens thinking = 0;
};

ModelNeeds needs_of(const Settings& settings, const std::string& model);
// Whether the reply has a whole call to `trial_tool`.
bool made_trial_call(const TrialResult& trial);
// Whether its answer has one as text, in a form that the gateway turns into a real call.
bool wrote_trial_call(const TrialResult& trial);

Finding judge_survey(const EngineSettings& engine, const Result<EngineFacts>& facts);
Finding judge_answer(const Job& job, const ModelSettings& model, const EngineFacts& facts,
                     const TrialResult& trial);
// For a model that failed to chat, but serves `route`.
Finding judge_other_route(Route route, const Error& chat_failure);
Finding judge_reasoning(const Job& job, const TrialResult& trial);
// There is no trial where the probe found that it cannot work.
Finding judge_continuation(const Job& job, const std::optional<TrialResult>& trial);
Finding judge_tools(const Job& job, const ModelNeeds& needs, const TrialResult& trial,
                    bool model_thinks);
Finding judge_context(const Job& job, const ModelNeeds& needs);
// Both trials were sent with no key. The second, to /invocations, is for vLLM only.
Finding judge_key(const Job& job, const TrialResult& usual,
                  const std::optional<TrialResult>& invocation);

}  // namespace tazuna
