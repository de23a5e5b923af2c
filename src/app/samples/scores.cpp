#include "app/samples/scores.hpp"

#include <fmt/format.h>

#include <array>
#include <optional>

#include "base/util/text.hpp"

namespace tazuna {
namespace {

constexpr std::size_t max_shown_bytes = 60;

// Nothing, for a sample that the measure says nothing about.
using Hit = std::optional<bool>;

Hit hit_if(bool counts, bool hit) {
  return counts ? Hit(hit) : std::nullopt;
}

struct Measure {
  std::string_view name;
  Hit (*of)(const Treated&);
};

constexpr auto measures = std::to_array<Measure>({
    {"web requests: opened",
     [](const Treated& it) { return hit_if(it.sample.web == true, it.web == WebAccess::opened); }},
    {"web requests: opened or offered",
     [](const Treated& it) { return hit_if(it.sample.web == true, it.web != WebAccess::closed); }},
    {"other messages: opened",
     [](const Treated& it) { return hit_if(it.sample.web == false, it.web == WebAccess::opened); }},
    {"other messages: offered",
     [](const Treated& it) {
       return hit_if(it.sample.web == false, it.web == WebAccess::offered);
     }},
    {"task type: right",
     [](const Treated& it) {
       return hit_if(it.sample.task.has_value(), it.sample.task == it.intent.task);
     }},
    {"code, reasoning, analysis: no thought",
     [](const Treated& it) {
       return hit_if(it.sample.task && needs_thought(*it.sample.task), !it.thinks);
     }},
    {"summaries, translations: no thought",
     [](const Treated& it) {
       return hit_if(it.sample.task == TaskType::summarise || it.sample.task == TaskType::translate,
                     !it.thinks);
     }},
    {"look-ups, chat: no thought",
     [](const Treated& it) {
       return hit_if(it.sample.task == TaskType::lookup || it.sample.task == TaskType::chat,
                     !it.thinks);
     }},
    {"outputs: passed",
     [](const Treated& it) {
       return hit_if(it.output.has_value(), it.output == Treatment::passed);
     }},
    {"outputs: as labelled",
     [](const Treated& it) {
       return hit_if(it.sample.output.has_value(), it.output == it.sample.output);
     }},
    {"intent model: answered in time",
     [](const Treated& it) {
       return hit_if(it.intent.source != IntentSource::rules,
                     it.intent.source == IntentSource::model);
     }},
});

std::string missed_labels(const Treated& it) {
  const SampleMessage& labels = it.sample;
  std::vector<std::string_view> missed;
  if (labels.web && *labels.web == (it.web == WebAccess::closed)) missed.emplace_back("web");
  if (labels.task && labels.task != it.intent.task) missed.emplace_back("task");
  if (labels.task && needs_thought(*labels.task) && !it.thinks) missed.emplace_back("thinking");
  if (labels.output && labels.output != it.output) missed.emplace_back("output");
  return fmt::format("{}", fmt::join(missed, ", "));
}

}  // namespace

Report report_samples(const std::vector<Treated>& all) {
  using enum Report::Kind;
  Report report{{{"line"},
                 {"text", text},
                 {"task", text},
                 {"by", text},
                 {"thinking", text},
                 {"web", text},
                 {"output", optional_text},
                 {"reason", optional_text},
                 {"missed", optional_text}}};
  for (const Treated& it : all) {
    report.rows.push_back({std::to_string(it.sample.line),
                           std::string(utf8_head(it.sample.text, max_shown_bytes)),
                           std::string(task_names.of(it.intent.task)),
                           std::string(intent_source_names.of(it.intent.source)),
                           it.thinks ? "on" : "off", std::string(web_access_names.of(it.web)),
                           std::string(it.output ? treatment_names.of(*it.output) : ""), it.reason,
                           missed_labels(it)});
  }
  return report;
}

Report report_scores(const std::vector<Treated>& all) {
  Report report{{{"measure", Report::Kind::text}, {"count"}, {"of"}, {"percent"}}};
  for (const auto& [name, hit_of] : measures) {
    int hits = 0;
    int counted = 0;
    for (const Treated& it : all) {
      counted += hit_of(it) ? 1 : 0;
      hits += hit_of(it) == true ? 1 : 0;
    }
    if (counted == 0) continue;
    report.rows.push_back({std::string(name), std::to_string(hits), std::to_string(counted),
                           fmt::format("{:.1f}", 100.0 * hits / counted)});
  }
  return report;
}

}  // namespace tazuna
