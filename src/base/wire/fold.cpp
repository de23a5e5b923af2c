#include "base/wire/fold.hpp"

#include <unicode/bytestream.h>
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>

#include <algorithm>
#include <stdexcept>

#include "base/util/text.hpp"

namespace tazuna {
namespace {

constexpr std::size_t max_cluster_bytes = 32;

const icu::Normalizer2& nfkc() {
  UErrorCode status = U_ZERO_ERROR;
  const icu::Normalizer2* normalizer = icu::Normalizer2::getNFKCInstance(status);
  if (!normalizer) throw std::runtime_error("ICU has no data for NFKC");
  return *normalizer;
}

UChar32 take_code_point(std::string_view& text) {
  return static_cast<UChar32>(take_character(text));
}

// Folds one character with the marks that follow it, and returns its length. That is 0 if more
// text must be seen first.
std::size_t fold_cluster(std::string_view text, bool whole, std::string& folded) {
  if (static_cast<unsigned char>(text[0]) < 0x80) {
    folded += text[0];
    return 1;
  }
  std::string_view rest = text;
  UChar32 last = take_code_point(rest);
  if (u_hasBinaryProperty(last, UCHAR_DEFAULT_IGNORABLE_CODE_POINT) != 0 ||
      u_getCombiningClass(last) != 0) {
    return text.size() - rest.size();
  }
  while (!rest.empty() && text.size() - rest.size() < max_cluster_bytes) {
    std::string_view further = rest;
    const UChar32 next = take_code_point(further);
    if (nfkc().hasBoundaryAfter(last) != 0 || nfkc().hasBoundaryBefore(next) != 0) break;
    last = next;
    rest = further;
  }
  if (rest.empty() && !whole && nfkc().hasBoundaryAfter(last) == 0) return 0;

  const std::size_t length = text.size() - rest.size();
  icu::StringByteSink<std::string> sink(&folded);
  UErrorCode status = U_ZERO_ERROR;
  nfkc().normalizeUTF8(0, text.substr(0, length), sink, nullptr, status);
  return length;
}

bool is_one_unchanged_character(std::string_view original, std::string_view folded) {
  if (original != folded) return false;
  take_character(original);
  return original.empty();
}

}  // namespace

std::string fold(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; })) return std::string(text);
  std::string folded;
  while (!text.empty()) text.remove_prefix(fold_cluster(text, true, folded));
  return folded;
}

void Folding::extend(std::string_view text, bool whole) {
  while (consumed_ < text.size()) {
    const std::size_t start = folded_.size();
    const std::size_t length = fold_cluster(text.substr(consumed_), whole, folded_);
    if (length == 0) return;
    const Change change{{start, folded_.size()}, {consumed_, consumed_ + length}};
    if ((length > 1 || folded_.size() != start + 1) &&
        !is_one_unchanged_character(change.original.of(text), change.folded.of(folded_))) {
      changes_.push_back(change);
    }
    consumed_ += length;
  }
}

Span Folding::origin_of_byte(std::size_t place) const {
  const auto after = std::ranges::upper_bound(changes_, place, {},
                                              [](const Change& it) { return it.folded.start; });
  if (after == changes_.begin()) return {place, place + 1};
  const auto& [folded, original] = after[-1];
  if (place < folded.end) return original;
  const std::size_t start = original.end + (place - folded.end);
  return {start, start + 1};
}

Span Folding::origin(Span folded) const {
  return {origin_of_byte(folded.start).start, origin_of_byte(folded.end - 1).end};
}

std::size_t Folding::origin(std::size_t place) const {
  return place < folded_.size() ? origin_of_byte(place).start : consumed_;
}

}  // namespace tazuna
