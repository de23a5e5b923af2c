#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct pcre2_real_code_8;

namespace tazuna {

// A regular expression from a client's schema. The client may mean it as JavaScript does, where \w
// is ASCII, or as Python and Rust do, where it is any letter. So it is read in both ways.
class ClientPattern {
 public:
  explicit ClientPattern(std::string_view source);

  // Nothing, if the two readings differ, the expression cannot be read, or the search would take
  // more than `work_left`, from which it takes what it used.
  std::optional<bool> found_in(std::string_view text, std::int64_t& work_left) const;

 private:
  std::string source_;
  std::array<std::shared_ptr<pcre2_real_code_8>, 2> readings_;
};

}  // namespace tazuna
