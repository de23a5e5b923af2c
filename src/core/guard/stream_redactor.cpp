#include "core/guard/stream_redactor.hpp"

#include <algorithm>

#include "base/util/text.hpp"
#include "formats/reasoning/control_tokens.hpp"

namespace tazuna {
namespace {

// A search reads all that is held. Past this it runs only as the text grows by a share of that.
constexpr std::size_t max_bytes_searched_at_each_token = 4096;
// More would make a search hold up the loop. It cannot be shown unsearched, so the text ends there.
constexpr std::size_t max_held_bytes = std::size_t{1} << 20;
// Another match is looked for only in the end of one that did not count. Else a long one would be
// read again from each of its characters.
constexpr std::size_t max_bytes_searched_again = 32;

// The next match that counts. If there is none, `from` is left where one may yet start.
std::optional<Span> next_match(const FilterRule& rule, std::string_view text, std::size_t& from,
                               bool whole) {
  while (from < text.size()) {
    const auto [match, open_from] = rule.pattern.find(text, from, whole);
    if (!match || match->start == text.size()) {
      from = match ? text.size() : open_from;
      break;
    }
    if (match->end > match->start && (!rule.confirms || rule.confirms(match->of(text)))) {
      from = match->end;
      return match;
    }
    std::string_view rest = text.substr(match->start);
    take_character(rest);
    from = std::max(text.size() - rest.size(),
                    match->end - utf8_tail(match->of(text), max_bytes_searched_again).size());
  }
  return std::nullopt;
}

}  // namespace

StreamRedactor::StreamRedactor(FilterRules rules, std::string lead_in)
    : rules_(std::move(rules)),
      searched_(rules_.size()),
      lead_in_(std::move(lead_in)),
      passed_(lead_in_.size()) {}

void StreamRedactor::feed(std::string_view raw, bool whole) {
  if (blocked_) return;
  raw = lead_in_.before(raw);
  if (rules_.empty()) {
    pass(raw, raw.size());
    return;
  }
  folding_.extend(raw, whole);
  if (!whole && folding_.text().size() < next_search_at_) return;
  find_hits(whole);
  pass_settled(raw);
}

void StreamRedactor::cut(std::string_view raw, std::string_view withheld) {
  const bool has_news = !rules_.empty() && !blocked_;
  if (has_news) folding_.extend(lead_in_.before(raw), true);
  const std::size_t end = folding_.text().size();
  if (has_news && std::ranges::min(searched_) < end) {
    find_hits(false);
    const std::string written = folding_.text() + fold(withheld);
    for (std::size_t i = 0; i < rules_.size(); ++i) {
      const auto [match, open_from] = rules_[i].pattern.find(written, searched_[i], false);
      const Span begun = match.value_or(Span{open_from, written.size()});
      if (begun.start < end && rules_[i].gives_away(begun.of(written))) {
        hits_.insert({begun.start, true, end});
      }
    }
  }
  feed(raw, true);
}

void StreamRedactor::find_hits(bool whole) {
  const std::string& folded = folding_.text();
  for (std::size_t i = 0; i < rules_.size(); ++i) {
    while (const auto match = next_match(rules_[i], folded, searched_[i], whole)) {
      hits_.insert({match->start, !rules_[i].blocks, match->end});
    }
  }
}

void StreamRedactor::pass_settled(std::string_view raw) {
  const std::string& folded = folding_.text();
  const std::size_t settled = std::ranges::min(searched_);
  const std::size_t held = folded.size() - settled;
  next_search_at_ = held > max_bytes_searched_at_each_token ? folded.size() + (held / 4) : 0;

  while (!hits_.empty() && hits_.begin()->start < settled) {
    const Hit hit = hits_.extract(hits_.begin()).value();
    Span span = folding_.origin(Span{hit.start, hit.end});
    if (span.end <= lead_in_.size()) continue;
    span.start = std::max(span.start, lead_in_.size());
    pass(raw, span.start);
    if (!hit.redacts) {
      blocked_ = true;
      return;
    }
    if (passed_ == span.start) {  // else it overlaps the one before
      text_ += redaction_mark;
      ++redactions_;
    }
    passed_ = std::max(passed_, span.end);
  }
  pass(raw, folding_.origin(settled));
  blocked_ = held > max_held_bytes;
}

void StreamRedactor::pass(std::string_view raw, std::size_t end) {
  end = std::min(end, raw.size());
  if (end > passed_) text_ += restore(raw.substr(0, end), std::exchange(passed_, end));
}

bool matches_json(const FilterRules& rules, const Json& json) {
  if (rules.empty()) return false;
  const auto matches = [&](std::string_view text) {
    const std::string folded = fold(text);
    return std::ranges::any_of(rules, [&](const FilterRule& rule) {
      std::size_t from = 0;
      return next_match(rule, folded, from, true).has_value();
    });
  };
  std::string joined;  // A command can come as a list of words.
  for (const Json& value : json.values()) {
    if (matches(value.key()) || matches(value.text())) return true;
    if (!value.text().empty()) joined.append(value.text()).append(" ");
  }
  return matches(joined) || matches(json.raw());
}

}  // namespace tazuna
