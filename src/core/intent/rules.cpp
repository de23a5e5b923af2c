// Applies the files in rules/, which the build puts into the program.

#include "core/intent/rules.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <vector>

#include "base/util/text.hpp"
#include "base/wire/pattern.hpp"
#include "base/wire/prefilter.hpp"

namespace tazuna {
namespace {

constexpr std::size_t max_ruled_bytes = 1500;
constexpr int clear_score = 3;
constexpr int clear_lead = 2;
constexpr int weak_score = 2;
constexpr std::size_t max_short_yes_bytes = 120;

constexpr auto rule_files = std::to_array<std::string_view>({
#include <intent_rules.inc>
});

struct Rule {
  Pattern pattern;
  std::size_t number;  // in the prefilter
};
using Rules = std::vector<Rule>;

struct Clue {
  TaskType task;
  int weight;
  Rule rule;
};

// Of one language.
struct RuleSet {
  Rules needs;
  Rules ignore;
  Rules declines;
  Rules asks;
  Rules suggests;
  Rules offers;
  Rules hints;
  Rules accepts;
  Rules doubts;
  std::vector<Clue> clues;
};

struct RuleBook {
  std::vector<RuleSet> sets;
  Prefilter prefilter;
};

std::string_view take_word(std::string_view& line) {
  const std::string_view word = line.substr(0, line.find(' '));
  line = trim(line.substr(word.size()));
  return word;
}

RuleSet parse_rules(std::string_view file, std::vector<std::string>& sources) {
  static const Pattern rule_line("(?m)^[a-z].*");
  RuleSet rules;
  const std::map<std::string_view, Rules*> contains = {
      {"needs", &rules.needs}, {"ignore", &rules.ignore},     {"declines", &rules.declines},
      {"asks", &rules.asks},   {"suggests", &rules.suggests}, {"offers", &rules.offers},
      {"hints", &rules.hints}, {"accepts", &rules.accepts},   {"doubts", &rules.doubts}};
  std::map<std::string, std::string> names;
  const auto expanded = [&](std::string_view source) {
    std::string text(source);
    for (const auto& [name, value] : names) {
      for (auto at = text.find(name); at != std::string::npos; at = text.find(name, at)) {
        text.replace(at, name.size(), value);
      }
    }
    return text;
  };
  const auto rule = [&](std::string_view source) {
    const Pattern pattern(sources.emplace_back("(?m)" + expanded(source)));
    return Rule{pattern, sources.size() - 1};
  };

  for (const Span span : rule_line.find_all(file)) {
    std::string_view line = span.of(file);
    const std::string_view kind = take_word(line);
    if (kind == "let") {
      const std::string name = "{" + std::string(take_word(line)) + "}";
      names.emplace(name, expanded(line));
    } else if (const auto task = task_names.find(kind)) {
      const auto weight = static_cast<int>(parse_integer(take_word(line)).value());
      rules.clues.push_back({*task, weight, rule(line)});
    } else {
      contains.at(kind)->push_back(rule(line));
    }
  }
  return rules;
}

const RuleBook& rule_book() {
  static const RuleBook book = [] {
    std::vector<std::string> sources;
    std::vector<RuleSet> sets;
    sets.reserve(rule_files.size());
    for (const std::string_view file : rule_files) sets.push_back(parse_rules(file, sources));
    return RuleBook{std::move(sets), Prefilter(sources)};
  }();
  return book;
}

// A text, and the few rules that are worth trying on it.
struct Passage {
  explicit Passage(std::string its_text)
      : text(std::move(its_text)), may_match(rule_book().prefilter.may_match(text)) {}

  bool fits(const Rule& rule) const {
    return may_match[rule.number] && rule.pattern.found_in(text);
  }
  bool fits_any(const Rules& rules) const {
    return std::ranges::any_of(rules, [this](const Rule& it) { return fits(it); });
  }

  std::string text;
  std::vector<bool> may_match;
};

// In lower case, a sentence to a line, with [url] for each address.
std::string for_rules(std::string_view prose) {
  static const Pattern url(R"((?:https?://|\bwww\.)[!-~]*[\w/=])");
  static const Pattern apostrophe("’", "’");
  static const Pattern sentence_end(R"([.;](?:\s+|\z)|[!?。]+\s*|\s*\n\s*)");
  static const Pattern local_url(R"(https?://(?:localhost|127\.0\.0\.1|0\.0\.0\.0)\b\S*)", "://");
  std::string text = lowercase(prose);
  if (text.contains("://") || text.contains("www.")) {
    text = url.replace_all(local_url.replace_all(std::move(text), "[code]"), "[url]");
  }
  return sentence_end.replace_all(apostrophe.replace_all(std::move(text), "'"), "\n");
}

using Scores = std::array<int, task_names.names.size()>;

Scores score_tasks(const std::vector<const RuleSet*>& sets, const Passage& passage) {
  Scores scores = {};
  for (const RuleSet* rules : sets) {
    for (const Clue& clue : rules->clues) {
      if (passage.fits(clue.rule)) scores.at(std::to_underlying(clue.task)) += clue.weight;
    }
  }
  return scores;
}

bool fits_any(const std::vector<const RuleSet*>& sets, Rules RuleSet::* kind,
              const Passage& passage) {
  return std::ranges::any_of(sets, [&](const RuleSet* it) { return passage.fits_any(it->*kind); });
}

void read_task(Scores scores, RuleVerdict& reading) {
  const auto* const best = std::ranges::max_element(scores);
  if (*best > 0) reading.intent.task = static_cast<TaskType>(best - scores.begin());
  std::ranges::sort(scores, std::greater());
  reading.task_is_clear = scores[0] >= clear_score && scores[0] - scores[1] >= clear_lead;
}

// A thought is skipped only on evidence: one that is needless costs time, and one that is missing
// costs the answer. A text to summarise or translate has clues of every kind, which mean nothing.
void read_doubt(const Scores& scores, bool has_doubt, RuleVerdict& reading) {
  using enum TaskType;
  const auto score = [&](TaskType it) { return scores.at(std::to_underlying(it)); };
  const TaskType task = reading.intent.task;
  const int hardest = std::max({score(code), score(reasoning), score(analysis)});
  const bool rewrites = rewrites_text(task) && score(task) > hardest;
  reading.has_sign_of_thought =
      !rewrites && (has_doubt || hardest >= (reading.task_is_clear ? clear_score : weak_score));
  reading.intent.may_need_thought =
      !needs_thought(task) && (reading.has_sign_of_thought || score(task) < weak_score);
}

Passage less_what_is_ignored(const std::vector<const RuleSet*>& sets, Passage passage) {
  static const Pattern gap(" *…", "…");
  std::string text = passage.text;
  for (const RuleSet* rules : sets) {
    for (const auto& [pattern, number] : rules->ignore) {
      if (passage.may_match[number]) text = pattern.replace_all(std::move(text), "…");
    }
  }
  text = gap.replace_all(std::move(text), ",");
  return text == passage.text ? std::move(passage) : Passage(std::move(text));
}

void read_web(const std::vector<const RuleSet*>& sets, Passage passage, bool is_about_code,
              RuleVerdict& reading) {
  const auto any = [&](Rules RuleSet::* kind) { return fits_any(sets, kind, passage); };
  const bool is_beside_the_point = reading.task_is_clear && !any(&RuleSet::hints);
  const bool declined = any(&RuleSet::declines);
  passage = less_what_is_ignored(sets, std::move(passage));
  reading.intent.asks_for_web =
      !declined && (any(&RuleSet::asks) || (!is_about_code && any(&RuleSet::suggests)));
  reading.intent.may_want_web = !declined && !reading.intent.asks_for_web && any(&RuleSet::offers);
  reading.web_is_clear = declined || reading.intent.asks_for_web || is_beside_the_point;
}

}  // namespace

RuleVerdict read_by_rules(std::string_view prose) {
  if (prose.empty()) return {.intent = {}, .task_is_clear = true, .web_is_clear = true};
  Passage passage(for_rules(excerpt(prose, max_ruled_bytes)));
  std::vector<const RuleSet*> sets;
  for (const RuleSet& rules : rule_book().sets) {
    if (rules.needs.empty() || passage.fits_any(rules.needs)) sets.push_back(&rules);
  }
  RuleVerdict reading;
  const Scores scores = score_tasks(sets, passage);
  read_task(scores, reading);
  read_doubt(scores, fits_any(sets, &RuleSet::doubts, passage), reading);
  read_web(sets, std::move(passage), scores[std::to_underlying(TaskType::code)] > 1, reading);
  Intent& intent = reading.intent;
  if ((intent.asks_for_web || intent.may_want_web) && prose.size() > max_ruled_bytes &&
      fits_any(sets, &RuleSet::declines, Passage(for_rules(prose)))) {
    intent.asks_for_web = intent.may_want_web = false;
    reading.web_is_clear = true;
  }
  return reading;
}

bool is_short_yes(std::string_view prose) {
  // An editor attaches its context to every message, and puts code before the words.
  static const Pattern between_words(R"((?:\A\[code\]|\[attachment\]|[^\pL\pN'])+)");
  if (prose.size() > max_short_yes_bytes || prose.contains('?')) return false;
  const std::string words = between_words.replace_all(for_rules(prose), " ");
  const Passage passage{std::string(trim(words))};
  return std::ranges::any_of(rule_book().sets,
                             [&](const RuleSet& it) { return passage.fits_any(it.accepts); });
}

bool has_web_switch(std::string_view prose) {
  static const Pattern word(R"((?i)(?:^|[^\w/&#=.-])#web(?:$|[^\w-]))", "#");
  static const Pattern negated(
      R"((?i)(?:\b(?:not|never|without|no|dont)|n[’']t)(?: use| using)? #web)");
  return word.found_in(prose) && !negated.found_in(prose);
}

}  // namespace tazuna
