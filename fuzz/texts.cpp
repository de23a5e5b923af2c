#include "app/samples/sample.hpp"
#include "base/util/text.hpp"
#include "base/wire/gzip.hpp"
#include "base/wire/multipart.hpp"
#include "base/wire/trace_context.hpp"
#include "core/budget/calibration.hpp"
#include "core/budget/early_exit.hpp"
#include "core/guard/judge.hpp"
#include "core/guard/objection.hpp"
#include "core/guard/observe.hpp"
#include "core/guard/schema.hpp"
#include "core/guard/stream_redactor.hpp"
#include "core/guard/text_calls.hpp"
#include "core/intent/prose.hpp"
#include "core/intent/question.hpp"
#include "core/turn/saved_transcript.hpp"
#include "formats/config/filters.hpp"
#include "formats/config/load.hpp"
#include "formats/dialect/batch_file.hpp"
#include "formats/reasoning/control_tokens.hpp"
#include "formats/reasoning/final_answer.hpp"
#include "targets.hpp"

namespace tazuna::fuzz {
namespace {

constexpr std::size_t max_inflated_bytes = 65'536;

void sift(const std::string& text) {
  static const FilterRules rules = {rule_for(RedactSet::secrets), rule_for(RedactSet::emails),
                                    rule_for(RedactSet::cards)};
  StreamRedactor at_once(rules);
  at_once.feed(text, true);
  StreamRedactor in_pieces(rules);
  TextCalls calls(true);
  for (std::size_t bytes = 0; bytes < text.size(); bytes += 1 + (text.size() / 16)) {
    in_pieces.feed(utf8_head(text, bytes), false);
    calls.clear_bytes(utf8_head(text, bytes));
  }
  in_pieces.feed(text, true);
  require(in_pieces.text() == at_once.text(), "a filter's result is the same however it is fed",
          text);
  require(observe_rules({rules}, {}, {"", text, {}}).empty() == (at_once.redactions() == 0),
          "an observed filter finds what an enforced one does", text);
  for (const auto& [call, markup] : calls.calls_in(text, {})) {
    require(!markup || markup->end <= text.size(), "a call's markup lies inside its text", text);
    check_call({.callable = {{call.name}}}, call);
  }
}

// As the file of a form that arrives in two pieces.
void read_upload(std::string_view input) {
  auto form = MultipartReader::for_type("multipart/form-data; boundary=b").value();
  const std::string body = "--b\r\n" + std::string(input);
  BatchFileReader reader;
  std::string kept;
  for (const std::size_t half : {0U, 1U}) {
    const auto half_of = [&](std::string_view text) {
      return half == 0 ? text.substr(0, text.size() / 2) : text.substr(text.size() / 2);
    };
    std::ignore = form.feed(half_of(body));
    const auto lines = reader.feed(half_of(input), half == 1).value();
    for (const FileLine& line : lines) kept += line.text;
  }
  require(kept == input, "a file's lines hold all of it", as_utf8(input));
  require_json(reader.findings().to_json());
}

}  // namespace

void fuzz_config(std::string_view yaml) {
  const auto environment = [](const std::string& name) { return std::optional(name); };
  const auto settings = load_settings(std::string(yaml), "", environment);
  if (!settings) {
    require(!settings.error().empty(), "a refusal names a mistake", yaml);
    return;
  }
  for (const auto& [name, user] : settings->users) {
    require(user.key.empty() || settings->find_profile(name, user.profile) != nullptr,
            "each key of the file has a profile", yaml);
  }
  for (const auto& [name, model] : settings->models) {
    for (const std::string& engine : model.engines) {
      require(settings->engines.contains(engine), "each engine exists", yaml);
    }
  }
}

// The first line is a schema for the rest.
void fuzz_guards(std::string_view input) {
  std::ignore = inflate_body(input, max_inflated_bytes);
  require_json(json_string(percent_decode(input)));

  const std::string text = as_utf8(input);
  sift(text);
  require(restore(ControlTokens().defuse(text, Defuse::all)) == text, "defusing can be undone",
          text);
  read_by_rules(prose_of(text));
  is_short_yes(prose_of(text));
  normalised_answer(box_at_start(text).value_or(""));
  AuditCounts::from_json(text);
  read_upload(input);
  std::ignore = parse_samples(input);
  const std::string trace = TraceContext::parse(input.substr(0, input.find(' ')), input).headers();
  require(std::ranges::count(trace, '\n') <= 2, "a trace adds no header of its own", text);
  const std::size_t line = std::min(text.find('\n'), text.size());
  const Json schema = Json::parse_or_absent(text.substr(0, line));
  const Json value = Json::parse_or_absent(text.substr(line));
  if (schema.given() && value.given()) breach_of(schema, value);
  read_judgement(text);
  read_verdict(text);
  SavedTranscript::from_json(text);
}

}  // namespace tazuna::fuzz
