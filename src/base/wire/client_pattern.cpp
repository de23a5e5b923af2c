#include "base/wire/client_pattern.hpp"

#include <pcre2.h>

#include <cstddef>
#include <cstdlib>
#include <iterator>

namespace tazuna {
namespace {

constexpr std::uint32_t max_search_heap_kib = 16'384;
constexpr std::int64_t bytes_read_per_work = 64;

template <typename Object>
using Owned = std::unique_ptr<Object, void (*)(Object*)>;

PCRE2_SPTR bytes_of(std::string_view text) {
  return reinterpret_cast<PCRE2_SPTR>(text.empty() ? "" : text.data());
}

std::shared_ptr<pcre2_code> compile_reading(std::string_view source, std::uint32_t options) {
  // PCRE2 would take these for plain characters: Rust's intersection, Python's repeat from zero,
  // and JavaScript's code point.
  if (source.contains("&&") || source.contains("{,") || source.contains("\\u{")) return nullptr;
  if (source.contains("\\u")) options |= PCRE2_ALT_BSUX;
  int error = 0;
  PCRE2_SIZE place = 0;
  return {pcre2_compile(bytes_of(source), source.size(),
                        options | PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C | PCRE2_AUTO_CALLOUT, &error,
                        &place, nullptr),
          pcre2_code_free};
}

// PCRE2's own limit starts anew at each place in the text, so it does not bound a whole search.
struct SearchMeter {
  std::string_view source;
  std::int64_t& work_left;
  std::int64_t place = 0;

  static int charge_step(pcre2_callout_block* step, void* meter) {
    SearchMeter& self = *static_cast<SearchMeter*>(meter);
    const auto now_at = static_cast<std::int64_t>(step->current_position);
    std::int64_t bytes_read = std::abs(now_at - self.place);
    self.place = now_at;
    // A counted repeat or a back-reference can read all that is left, and then fail with no move.
    const std::string_view item =
        self.source.substr(step->pattern_position, step->next_item_length);
    if (item.contains('{') || step->capture_top > 1) {
      bytes_read += static_cast<std::int64_t>(step->subject_length) - now_at;
    }
    self.work_left -= 1 + (bytes_read / bytes_read_per_work);
    return self.work_left < 0 ? PCRE2_ERROR_CALLOUT : 0;
  }
};

std::optional<bool> search_with(const pcre2_code* code, std::string_view text, SearchMeter meter) {
  meter.work_left -= std::ssize(text);
  if (!code || meter.work_left < 0) return std::nullopt;
  const Owned<pcre2_match_context> limits(pcre2_match_context_create(nullptr),
                                          pcre2_match_context_free);
  const Owned<pcre2_match_data> match(pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  pcre2_set_callout(limits.get(), SearchMeter::charge_step, &meter);
  pcre2_set_heap_limit(limits.get(), max_search_heap_kib);
  const int result =
      pcre2_match(code, bytes_of(text), text.size(), 0, 0, match.get(), limits.get());
  if (result < 0 && result != PCRE2_ERROR_NOMATCH) return std::nullopt;
  return result >= 0;
}

}  // namespace

ClientPattern::ClientPattern(std::string_view source)
    : source_(source),
      readings_{compile_reading(source, PCRE2_ALLOW_EMPTY_CLASS | PCRE2_DOLLAR_ENDONLY |
                                            PCRE2_MATCH_UNSET_BACKREF),
                compile_reading(source, PCRE2_UCP)} {}

std::optional<bool> ClientPattern::found_in(std::string_view text, std::int64_t& work_left) const {
  const std::optional<bool> found = search_with(readings_[0].get(), text, {source_, work_left});
  return found == search_with(readings_[1].get(), text, {source_, work_left}) ? found
                                                                              : std::nullopt;
}

}  // namespace tazuna
