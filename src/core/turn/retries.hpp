#pragma once

#include <cstddef>
#include <string>
#include <utility>

namespace tazuna {

inline constexpr int max_fruitless_legs = 3;  // in a row, that ended without failing
inline constexpr int max_rejections = 3;

// How often the model may try again after output that was of no use, and what it is told.
class Retries {
 public:
  // `kept_bytes` is how much output the next leg can go on from.
  void begin_leg(std::size_t kept_bytes) { bytes_before_leg_ = kept_bytes; }

  // After a leg that did not fail, yet gave no whole answer.
  bool allows_another_leg(std::size_t kept_bytes) {
    fruitless_legs_ = kept_bytes > bytes_before_leg_ ? 0 : fruitless_legs_ + 1;
    return fruitless_legs_ < max_fruitless_legs;
  }
  // The prompt has changed, so the legs so far say nothing about the next.
  void forget_fruitless_legs() { fruitless_legs_ = 0; }

  // After a guard rejected the output.
  bool allows_correction(std::string text) {
    correction = std::move(text);
    return ++rejections_ < max_rejections;
  }
  void allow_one_more_correction() { --rejections_; }

  std::string correction;        // why the last output was rejected, in words for the model
  bool is_redo = false;          // the last leg ended well, yet gave nothing usable
  bool avoids_prefills = false;  // the engine refused one, or the model ignored it

 private:
  std::size_t bytes_before_leg_ = 0;
  int fruitless_legs_ = 0;
  int rejections_ = 0;
};

}  // namespace tazuna
