#include "app/doctor/findings.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/util/nearest.hpp"
#include "base/util/text.hpp"
#include "base/wire/pattern.hpp"
#include "core/guard/text_calls.hpp"
#include "formats/reasoning/reasoning_format.hpp"

namespace tazuna {
namespace {

using enum Finding::Status;

// Below this, an editor's system prompt and tools leave little room.
constexpr Tokens min_useful_context = 8192;

const Fixes& fixes_for(const LegContext& context) {
  return adapter_for(context.kind).fixes;
}

// Two causes can fail any test, and have their own fix.
Finding failed_test(const EngineSettings& engine, const Error& error, std::string_view usual_fix) {
  if (error.code == ErrorCode::engine_refused_key) {
    return {broken, engine.key.empty() ? "It wants a key." : "It refused the gateway's key.",
            fmt::format("Set engines.{}.key to the engine's --api-key.", engine.name)};
  }
  if (error.code == ErrorCode::queue_timeout) {
    return {broken, error.message,
            "If it is loading or busy, test again later; otherwise restart it."};
  }
  return {broken, error.message, std::string(usual_fix)};
}

bool leads_to_model(const ModelSettings& from, const std::string& model) {
  return from.name == model || from.default_model == model || contains(from.fallback, model) ||
         std::ranges::any_of(from.by_task, [&](const auto& it) { return it.second == model; });
}

bool holds_call_markup(std::string_view answer) {
  static const Pattern markup(R"(<tool_call>|<function=|\[TOOL_CALLS\]|tool.calls?.begin|)"
                              R"("name"\s*:\s*")" +
                              std::string(test_tool));
  return markup.found_in(answer);
}

bool is_test_call(const ToolCall& call) {
  return call.name == test_tool && Json::parse_or_absent(call.arguments).is(Json::Kind::object);
}

// As in "calls and thoughts".
std::string parts_in_form(const HistoryForms& forms, HistoryForm form) {
  std::vector<std::string_view> parts;
  if (forms.calls == form) parts.emplace_back("calls");
  if (forms.results == form) parts.emplace_back("results");
  if (forms.thoughts == form) parts.emplace_back("thoughts");
  return fmt::format("{}", fmt::join(parts, " and "));
}

// For a model whose call reaches the client: what it will see of that call in the next round.
Finding with_history(Finding finding, const LegContext& context, bool model_thinks) {
  HistoryForms forms = context.probed.history;
  if (!model_thinks) forms.thoughts = HistoryForm::fields;
  if (const std::string parts = parts_in_form(forms, HistoryForm::inline_text); !parts.empty()) {
    finding.detail += fmt::format(
        " Its template drops earlier {}, so the gateway writes them into the messages' text.",
        parts);
  }
  if (forms.thoughts == HistoryForm::before_result) {
    finding.detail +=
        " Its template drops earlier thoughts, so each goes before its tool's result.";
  }
  if (const std::string parts = parts_in_form(forms, HistoryForm::dropped); !parts.empty()) {
    finding.status = warning;
    finding.detail +=
        fmt::format(" Its template drops earlier {}, even when they are written as text.", parts);
    finding.fix =
        fmt::format("{} that renders {} in a tool loop.", fixes_for(context).own_template, parts);
  }
  return finding;
}

bool refused_for_key(const TestResult& test) {
  return test.failure && test.failure->code == ErrorCode::engine_refused_key;
}

}  // namespace

ModelNeeds needs_of(const Settings& settings, const std::string& model) {
  const auto leads_there = [&](const std::string& name) {
    return leads_to_model(settings.models.at(name), model);
  };
  ModelNeeds needs;
  for (const auto& [name, profile] : settings.profiles) {
    if (profile.models && std::ranges::none_of(*profile.models, leads_there)) continue;
    needs.tools |= std::ranges::any_of(profile.tools.access,
                                       [](const auto& it) { return it.second != Access::deny; });
    if (profile.thinking.mode != ThinkingMode::off) {
      needs.thinking = std::max(needs.thinking, profile.thinking.max);
    }
  }
  return needs;
}

bool made_test_call(const TestResult& test) {
  return std::ranges::any_of(test.calls, is_test_call);
}

bool wrote_test_call(const TestResult& test) {
  return std::ranges::any_of(TextCalls(false).calls_in(test.answer, {}),
                             [](const TextCall& it) { return it.markup && is_test_call(it.call); });
}

Finding assess_survey(const EngineSettings& engine, const Result<EngineFacts>& facts) {
  if (!facts) {
    return failed_test(engine, facts.error(),
                       fmt::format("Start it, or correct engines.{}.url.", engine.name));
  }
  if (facts->models.empty()) {
    return {
        warning, "It replies, but lists no model.",
        fmt::format("Load one, or check that engines.{}.url ends before /v1/models.", engine.name)};
  }
  if (facts->is_router) return {ok, "It is up: a router, whose models each have their own slots."};
  return {ok, fmt::format("It is up: kind {}, slots {}.", engine_kind_names.of(facts->kind),
                          facts->slots)};
}

Finding assess_answer(const LegContext& context, const ModelSettings& model,
                      const EngineFacts& facts, const TestResult& test) {
  constexpr std::string_view see_log = "The engine's log has the cause.";
  if (!test.failure && test.has_output()) return {ok, "It answers."};
  if (!test.failure) return {broken, "Its reply was empty.", std::string(see_log)};
  if (test.failure->code != ErrorCode::unknown_upstream || facts.models.empty()) {
    return failed_test(context.engine, *test.failure, see_log);
  }
  return {broken, test.failure->message,
          fmt::format("Correct models.{}.upstream; {}", model.name,
                      suggest(context.upstream, names_in(facts.models)))};
}

Finding assess_other_route(Route route, const Error& chat_failure) {
  return {unknown, fmt::format("It serves {}, and may not be meant for chat. {}",
                               route_names.of(route), chat_failure.message)};
}

Finding assess_reasoning(const LegContext& context, const TestResult& test) {
  const std::string fix(fixes_for(context).reasoning);
  if (test.labelled_thought) return {ok, "The engine tells thought from answer."};
  if (!test.thought.empty()) {
    return {warning, "The engine does not tell thought from answer, so the gateway reads the tags.",
            fix};
  }
  if (context.probed.format.is_closed_in(test.answer)) {
    return {broken, "The thought arrives as answer text, so it cannot be limited or hidden.", fix};
  }
  return {unknown, "No thought was seen, as is right for a model that does not think.", fix};
}

Finding assess_format(const LegContext& context, const ModelSettings& model,
                      const TestResult& test) {
  const ProbedCapabilities& probed = context.probed;
  if (probed.format.is_known()) return {ok, probed.format.description()};
  const bool thinks = probed.thinks || !test.thought.empty();
  return {thinks ? warning : unknown,
          fmt::format("Its reasoning format is unknown{} {}",
                      thinks ? "." : ", which is right if it does not think. If it does:",
                      unknown_format_consequences),
          fmt::format("Give its markers and switch in models.{}.reasoning.", model.name)};
}

Finding assess_continuation(const LegContext& context, const std::optional<TestResult>& test) {
  const std::string fix(fixes_for(context).continuation);
  if (!test) {
    return {warning, "It cannot continue a thought, so one that is interrupted is closed.", fix};
  }
  if (test->failure) return failed_test(context.engine, *test->failure, fix);
  if (!test->has_output()) return {broken, "Given half a thought, it wrote nothing.", fix};
  return {ok, "It continues a thought."};
}

Finding assess_tools(const LegContext& context, const ModelNeeds& needs, const TestResult& test,
                     bool model_thinks) {
  if (made_test_call(test))
    return with_history({ok, "It makes tool calls."}, context, model_thinks);
  if (wrote_test_call(test)) {
    Finding as_text{
        ok, "Its tool calls arrive as answer text, and the gateway makes real calls of them."};
    // An engine can have a parser only for calls that the template knows.
    if (context.probed.history.calls == HistoryForm::fields) {
      as_text = {warning, as_text.detail, std::string(fixes_for(context).tools)};
    }
    return with_history(std::move(as_text), context, model_thinks);
  }
  Finding finding{broken, {}, std::string(fixes_for(context).tools)};
  if (test.failure) {
    const bool too_long = test.failure->code == ErrorCode::context_length_exceeded;
    finding = failed_test(context.engine, *test.failure,
                          too_long ? fixes_for(context).context : fixes_for(context).tools);
  } else if (!test.calls.empty()) {
    finding.detail = "Its tool call came damaged.";
  } else if (holds_call_markup(test.answer)) {
    finding.detail = "Its tool call arrived as answer text.";
  } else {
    return {unknown, "It accepts tools, but made no call when asked to.", finding.fix};
  }
  if (!needs.tools) finding.status = warning;
  return finding;
}

Finding assess_context(const LegContext& context, const ModelNeeds& needs) {
  if (!context.context_size) return {unknown, "The engine does not give its context size."};
  const std::string fix(fixes_for(context).context);
  if (*context.context_size <= needs.thinking) {
    return {warning,
            fmt::format("{} tokens, so no thought reaches a profile's thinking.max of {}.",
                        *context.context_size, needs.thinking),
            fix};
  }
  if (*context.context_size < min_useful_context) {
    return {warning,
            fmt::format("{} tokens, which long prompts will not fit.", *context.context_size), fix};
  }
  return {ok, fmt::format("{} tokens.", *context.context_size)};
}

Finding assess_key(const LegContext& context, const TestResult& usual,
                   const std::optional<TestResult>& by_other_path) {
  if (context.engine.url.scheme == EngineUrl::Scheme::unix_socket) {
    return {ok, "It is on a socket, so file permissions decide who reaches it."};
  }
  if (!usual.failure) {
    return {warning, "It answers without a key, so whoever reaches its port escapes policy.",
            std::string(fixes_for(context).key)};
  }
  if (!refused_for_key(usual)) return {unknown, usual.failure->message};
  if (by_other_path && !by_other_path->failure) {
    return {warning,
            fmt::format("It answers on {} without a key, in spite of --api-key.",
                        adapter_for(context.kind).keyless_chat_path),
            std::string(fixes_for(context).keyless_chat)};
  }
  return {ok, "It refuses a request without a key."};
}

}  // namespace tazuna
