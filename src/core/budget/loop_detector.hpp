#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace tazuna {

// Notices a thought that repeats itself or decays into word salad, in any language. It reads
// bytes, so the verdict is the same however they are split. It is for thoughts only: a correct
// answer can be a list of moves that looks like a loop.
class LoopDetector {
 public:
  // Returns whether the thought so far has gone wrong.
  bool feed(std::string_view text);

 private:
  static constexpr std::size_t window_bytes = 32;

  void watch_run_on(unsigned char byte);
  void watch_staleness(unsigned char byte);
  bool seen_twice(std::uint32_t fingerprint);

  bool alarmed_ = false;

  std::uint32_t last_bytes_ = 0;
  int letters_in_sentence_ = 0;

  std::array<unsigned char, window_bytes> window_ = {};
  std::size_t position_ = 0;
  int letters_in_window_ = 0;
  bool in_number_ = false;
  std::uint32_t hash_ = 0;
  std::size_t bytes_since_sample_ = 0;
  // The bits of a fingerprint that its place does not give, with its count in the low two.
  std::vector<std::uint16_t> seen_;
  double staleness_ = 0;
};

}  // namespace tazuna
