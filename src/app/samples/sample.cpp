#include "app/samples/sample.hpp"

#include <fmt/core.h>

#include <ranges>

#include "base/util/nearest.hpp"
#include "base/util/text.hpp"
#include "base/wire/json.hpp"

namespace tazuna {
namespace {

using Problem = std::optional<std::string>;

template <typename Enum, std::size_t Count>
Problem read_name(const Json& value, const EnumNames<Enum, Count>& names,
                  std::optional<Enum>& out) {
  if (!value.given()) return std::nullopt;
  out = names.find(lowercase(trim(value.text())));
  if (out) return std::nullopt;
  return fmt::format("{}: {} is unknown; {}", value.key(), value.raw(),
                     suggest(value.text(), names_of(names)));
}

// Public sets have one `label`: a task type, or whether the words ask for the web.
Problem read_label(const Json& label, SampleMessage& sample) {
  if (label.text() == "asked" || label.text() == "no") {
    sample.web = label.text() == "asked";
  } else if (label.text() != "implicit") {
    return read_name(label, task_names, sample.task);
  }
  return std::nullopt;
}

Problem read_call(const Json& call, SampleMessage& sample) {
  if (!call.given()) return std::nullopt;
  const Json arguments = call["arguments"];
  if (call["name"].text().empty() || !arguments.given()) {
    return R"(call: needs a name and arguments, as in {"name": "fetch", "arguments": {"url": "…"}})";
  }
  sample.call = {
      std::string(call["name"].text()),
      std::string(arguments.is(Json::Kind::string) ? arguments.text() : arguments.raw())};
  return std::nullopt;
}

Problem read_object(std::string_view line, SampleMessage& sample) {
  const auto parsed = Json::parse(std::string(line));
  if (!parsed)
    return fmt::format("not valid JSON ({}); write one object on each line", parsed.error());
  const Json& row = *parsed;
  sample.text = row["text"].text();
  if (trim(sample.text).empty()) return R"(has no message; give it as "text")";
  if (row["answer"].given() && !row["answer"].is(Json::Kind::string)) {
    return "answer: must be text; put it in quotes";
  }
  sample.answer = row["answer"].text();
  sample.web = row["web"].boolean();
  if (row["web"].given() && !sample.web) return "web: must be true or false";
  Problem problem = read_label(row["label"], sample);
  if (!problem) problem = read_name(row["task"], task_names, sample.task);
  if (!problem) problem = read_name(row["output"], treatment_names, sample.output);
  if (!problem) problem = read_call(row["call"], sample);
  if (!problem && sample.output && sample.answer.empty() && !sample.call) {
    return R"(output: has nothing to label; add an "answer" or a "call")";
  }
  return problem;
}

}  // namespace

std::expected<std::vector<SampleMessage>, std::string> parse_samples(std::string_view file) {
  std::vector<SampleMessage> samples;
  int number = 0;
  for (const auto part : std::views::split(without_prefix(file, "\xEF\xBB\xBF"), '\n')) {
    ++number;
    const std::string_view line = trim(std::string_view(part));
    if (line.empty()) continue;
    SampleMessage sample{number, std::string(line)};
    Problem problem;
    if (as_utf8(line) != line || line.contains('\0')) {
      problem = "is not UTF-8; save the file in that encoding";
    } else if (line.starts_with('{')) {
      problem = read_object(line, sample);
    } else if (samples.empty() && (line == "[" || line.starts_with("[{"))) {
      problem = "is a JSON array; write one object on each line, as `jq -c '.[]'` does";
    }
    if (problem) return std::unexpected(fmt::format("{}: {}", number, *problem));
    samples.push_back(std::move(sample));
  }
  if (samples.empty()) return std::unexpected("1: there is no message; write one on each line");
  return samples;
}

}  // namespace tazuna
