#include "formats/config/filters.hpp"

#include <fmt/core.h>

#include <ranges>

#include "base/util/text.hpp"
#include "base/wire/fold.hpp"

namespace tazuna {
namespace {

constexpr std::string_view secrets =
    R"(gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{22,})"                         // GitHub
    R"(|glpat-[\w-]{20,})"                                                     // GitLab
    R"(|\bsk-[\w-]*[A-Za-z0-9]{20}[\w-]*|sk-(?:proj|ant|svcacct)-[\w-]{20,})"  // OpenAI, Anthropic
    R"(|(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16})"                                  // AWS
    R"(|(?i:aws_?secret_?(?:access_?)?key)["']? ?[:=] ?["']?[A-Za-z0-9/+]{40})"  //
    R"(|(?:xox[a-z]|xapp)-[A-Za-z0-9-]{10,})"                                    // Slack
    R"(|hooks\.slack\.com/services/[A-Za-z0-9/]{20,})"                           //
    R"(|hf_[A-Za-z0-9]{30,})"                                                    // Hugging Face
    R"(|AIza[\w-]{35})"                                                          // Google
    R"(|[sr]k_live_[A-Za-z0-9]{20,})"                                            // Stripe
    R"(|tz-[0-9a-f]{48})"                                                        // Tazuna
    // PEM, to its last line or else as far as it goes. Five dashes end the search, or else it would
    // read the rest of the text from each first line.
    R"(|-----BEGIN[A-Z0-9 ]* PRIVATE KEY(?: BLOCK)?-----)"
    R"((?:(?:-{0,4}[\s\w+/=:;,.>#*"'\\])*?-*-----END[A-Z0-9 ]*-----)"
    R"(|(?:(?:\s|\\[rn])+[A-Za-z0-9+/=]{16,})*))";

constexpr std::string_view emails =
    R"(\b[\w.%+-]+@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)*\.[A-Za-z]{2,})";

constexpr std::string_view cards =
    R"(\b[2-6]\d{3}(?:\d{9,15}|(?:[ -]\d{4}){2}[ -](?:\d{4}|\d)|[ -]\d{6}[ -]\d{4,5})\b)";

bool is_address(std::string_view text) {
  static const Pattern look_alike(R"(^git@|@\dx\.(?:png|jpe?g|gif|webp|svg)$)");
  return !look_alike.found_in(text);
}

// Any word could become an address.
bool has_at_sign(std::string_view start) {
  return start.contains('@');
}

// Less is a word such as "github", a year, or the part that names an issuer.
bool is_past_a_prefix(std::string_view start) {
  constexpr std::size_t max_prefix_bytes = 6;
  return trim(start).size() > max_prefix_bytes;
}

bool passes_luhn(std::string_view number) {
  int sum = 0;
  bool doubles = false;
  for (const char c : std::views::reverse(number)) {
    if (c < '0' || c > '9') continue;
    const int digit = (c - '0') * (std::exchange(doubles, !doubles) ? 2 : 1);
    sum += digit > 9 ? digit - 9 : digit;
  }
  return sum % 10 == 0;
}

}  // namespace

FilterRule rule_for(RedactSet set) {
  switch (set) {
    case RedactSet::secrets:
      return {.pattern = StreamPattern(secrets), .gives_away = is_past_a_prefix};
    case RedactSet::emails: return {StreamPattern(emails), false, is_address, has_at_sign};
    case RedactSet::cards: return {StreamPattern(cards), false, passes_luhn, is_past_a_prefix};
  }
  std::unreachable();
}

std::expected<StreamPattern, std::string> parse_filter(const std::string& source) {
  static const Pattern beyond_ascii(R"([^\x00-\x7F]+)");
  std::string folded;
  std::size_t copied = 0;
  for (const Span span : beyond_ascii.find_all(source)) {
    folded.append(source, copied, span.start - copied)
        .append(literal_pattern(fold(span.of(source))));
    copied = span.end;
  }
  auto pattern = StreamPattern::compile(folded.append(source, copied));
  if (!pattern) {
    return std::unexpected(
        fmt::format("is not an RE2 expression ({}); RE2 has no look-around or back-references",
                    pattern.error()));
  }
  if (pattern->find("", 0, true).match) {
    return std::unexpected("matches an empty text; make it need at least one character");
  }
  return pattern;
}

}  // namespace tazuna
