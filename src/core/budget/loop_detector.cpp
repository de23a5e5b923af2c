#include "core/budget/loop_detector.hpp"

#include <utility>

namespace tazuna {
namespace {

constexpr int max_letters_in_sentence = 2500;
constexpr std::size_t fingerprint_count = 8192;
constexpr std::uint32_t bytes_per_sample = 8;
constexpr double samples_remembered = 128;
constexpr double max_staleness = 0.8;
constexpr double table_weight = 1.0 / 16;  // Grids and sums repeat without being stuck.

bool is_letter(unsigned char byte) {
  return byte >= 0x80 || (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z');
}

std::uint32_t mix(std::uint32_t x) {
  x = (x ^ (x >> 16U)) * 0x85EBCA6BU;
  x = (x ^ (x >> 13U)) * 0xC2B2AE35U;
  return x ^ (x >> 16U);
}

}  // namespace

bool LoopDetector::feed(std::string_view text) {
  for (const char c : text) {
    watch_run_on(static_cast<unsigned char>(c));
    watch_staleness(static_cast<unsigned char>(c));
  }
  return alarmed_;
}

// Word salad never ends a sentence.
void LoopDetector::watch_run_on(unsigned char byte) {
  const std::uint32_t before = last_bytes_ & 0xFFU;
  last_bytes_ = (last_bytes_ << 8U | byte) & 0xFFFFFFU;
  const bool latin_end = byte == ' ' && (before == '.' || before == '!' || before == '?');
  const bool wide_end =
      last_bytes_ == 0xE38082 || last_bytes_ == 0xEFBC81 || last_bytes_ == 0xEFBC9F;  // 。！？
  if (byte == '\n' || latin_end || wide_end) {
    letters_in_sentence_ = 0;
  } else if (is_letter(byte) && ++letters_in_sentence_ >= max_letters_in_sentence) {
    alarmed_ = true;
  }
}

// A loop is made of stretches that were seen before, though seldom to the letter.
void LoopDetector::watch_staleness(unsigned char byte) {
  // Every number reads as 0, so that counting up is still a loop.
  const bool digit = byte >= '0' && byte <= '9';
  if (std::exchange(in_number_, digit) && digit) return;
  if (digit) byte = '0';

  const unsigned char leaving = std::exchange(window_[position_++ % window_bytes], byte);
  letters_in_window_ += static_cast<int>(is_letter(byte)) - static_cast<int>(is_letter(leaving));
  hash_ = (hash_ << 1U) + mix(byte + 1U);  // After 32 shifts, a byte has left it.
  if (position_ < window_bytes) return;

  // The content picks the samples, so the same stretch is sampled each time that it comes.
  const std::uint32_t fingerprint = mix(hash_);
  const bool picked = fingerprint % bytes_per_sample == 0;
  if (!picked && ++bytes_since_sample_ < window_bytes) return;
  bytes_since_sample_ = 0;

  double weight = picked ? 1.0 : static_cast<double>(window_bytes) / bytes_per_sample;
  if (letters_in_window_ < static_cast<int>(window_bytes / 2)) weight *= table_weight;
  staleness_ += weight * ((seen_twice(fingerprint) ? 1 : 0) - staleness_) / samples_remembered;
  if (staleness_ >= max_staleness) alarmed_ = true;
}

bool LoopDetector::seen_twice(std::uint32_t fingerprint) {
  constexpr std::uint32_t count_bits = 3;
  seen_.resize(fingerprint_count);
  std::uint16_t& slot = seen_[fingerprint / bytes_per_sample % fingerprint_count];
  const auto high_bits = static_cast<std::uint16_t>(fingerprint >> 16U & ~count_bits);
  if ((slot & ~count_bits) != high_bits) slot = high_bits;
  if ((slot & count_bits) == 2) return true;
  ++slot;
  return false;
}

}  // namespace tazuna
