#include "core/intent/prose.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <expected>
#include <map>
#include <vector>

#include "base/util/text.hpp"
#include "base/wire/fold.hpp"
#include "base/wire/pattern.hpp"

namespace tazuna {
namespace {

// It may all be read on the event loop, and a request stands at one end of a message.
constexpr std::size_t max_prose_bytes = 8192;
constexpr std::size_t max_tags = 20'000;

// No client escapes what it attaches. So a block runs from its first opening to its last possible
// end, and whatever was typed between two blocks of a kind is lost with them.
std::vector<Span> tagged_blocks(std::string_view text) {
  static const Pattern tag(R"(</?[A-Za-z][\w:-]*(?:\s[^<>]{0,900})?>)", "<");
  std::map<std::string_view, Span> by_name;
  std::size_t tags = 0;
  for (auto span = tag.find(text); span; span = tag.find(text, span->end)) {
    const std::string_view inner = span->of(text).substr(1);
    const std::string_view named = trim_start(inner, "/");
    const std::string_view name = named.substr(0, named.find_first_of(" \t\r\n>"));
    if (++tags > max_tags) {
      by_name[""] = {text.find('<'), text.rfind('>') + 1};
      break;
    }
    if (!inner.starts_with('/')) {
      by_name.try_emplace(name, Span{span->start, span->start});
    } else if (const auto open = by_name.find(name); open != by_name.end()) {
      open->second.end = span->end;
    }
  }
  std::vector<Span> blocks;
  for (const auto& [name, span] : by_name) {
    if (span.end > span.start) blocks.push_back(span);
  }
  return blocks;
}

std::optional<Span> fenced_block(std::string_view text, const std::vector<Span>& tagged) {
  static const Pattern fence("```+|~~~+");
  if (!text.contains('`') && !text.contains('~')) return std::nullopt;
  const std::vector<Span> fences = fence.find_all(text);
  const auto holds_all = [&](const Span& block) {
    return block.start <= fences.front().start && fences.back().end <= block.end;
  };
  if (fences.empty() || std::ranges::any_of(tagged, holds_all)) return std::nullopt;
  return Span{fences.front().start, fences.size() == 1 ? text.size() : fences.back().end};
}

std::string without_blocks(std::string_view text) {
  std::vector<Span> blocks = tagged_blocks(text);
  const auto fenced = fenced_block(text, blocks);
  if (fenced) blocks.push_back(*fenced);
  std::ranges::sort(blocks);

  std::string rest;
  std::size_t read = 0;
  for (const Span& block : blocks) {
    if (block.start >= read) {
      rest.append(Span{read, block.start}.of(text))
          .append(block == fenced ? "[code]\n" : "[attachment]\n");
    }
    read = std::max(read, block.end);
  }
  return rest.append(text.substr(read));
}

struct Quotes {
  std::string_view open;
  std::string_view close;
  bool spans_lines = false;
};

constexpr auto all_quotes = std::to_array<Quotes>({{"``", "``"},
                                                   {"`", "`"},
                                                   {"\"", "\"", true},
                                                   {"'", "'"},
                                                   {"“", "”", true},
                                                   {"‘", "’"},
                                                   {"«", "»", true},
                                                   {"「", "」", true},
                                                   {"『", "』", true}});

bool is_letter_at(std::string_view text, std::size_t place) {
  return place < text.size() && std::isalnum(static_cast<unsigned char>(text[place])) != 0;
}

// Where the quotation that opens at `start` ends. If it does not, where the search gave up.
std::expected<std::size_t, std::size_t> end_of(const Quotes& quotes, std::string_view text,
                                               std::size_t start) {
  int depth = 1;
  std::size_t at = start + quotes.open.size();
  for (; at < text.size() && (quotes.spans_lines || text[at] != '\n'); ++at) {
    const std::string_view rest = text.substr(at);
    const bool is_apostrophe =
        (quotes.open == "'" || quotes.open == "‘") && is_letter_at(text, at + quotes.close.size());
    if (rest.starts_with(quotes.close)) {
      if (!is_apostrophe && --depth == 0) return at + quotes.close.size();
    } else if (rest.starts_with(quotes.open)) {
      ++depth;
    }
  }
  return std::unexpected(at);
}

std::string without_quotations(std::string_view text) {
  static const Pattern opening("[`\"'“‘«「『]");
  std::array<std::size_t, all_quotes.size()> unclosed_until = {};  // so that it takes linear time
  std::string rest;
  std::size_t copied = 0;
  for (auto open = opening.find(text); open;
       open = opening.find(text, std::max(open->end, copied))) {
    const auto* quotes = std::ranges::find_if(all_quotes, [&](const Quotes& it) {
      return text.substr(open->start).starts_with(it.open);
    });
    std::size_t& hopeless =
        unclosed_until.at(static_cast<std::size_t>(quotes - all_quotes.begin()));
    // An apostrophe, or inches.
    const bool is_in_word =
        quotes->open.size() == 1 && open->start > 0 && is_letter_at(text, open->start - 1);
    if (open->start < hopeless || is_in_word) continue;
    if (const auto end = end_of(*quotes, text, open->start)) {
      rest.append(Span{copied, open->start}.of(text))
          .append(quotes->open[0] == '`' ? "[code]" : "[quote]");
      copied = *end;
    } else {
      hopeless = end.error();
    }
  }
  return rest.append(text.substr(copied));
}

}  // namespace

std::string prose_of(std::string_view typed) {
  static const Pattern quoted_url(R"(["'`“「<](https?://[^\s"'`“”「」<>]+)["'`”」>])", "://");
  static const Pattern block_quote(R"((?m)^[ \t]*>.*)", ">");
  static const Pattern indented_code(R"(\n\n(?:(?: {4}|\t).*(?:\n|\z))+)", "\n\n");
  std::string text = quoted_url.replace_all(without_blocks(typed), R"( \1 )");
  text =
      indented_code.replace_all(block_quote.replace_all(std::move(text), "[quote]"), "\n[code]\n");
  return fold(excerpt(trim(without_quotations(text)), max_prose_bytes));
}

}  // namespace tazuna
