#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

namespace tazuna {

// The start of an answer that the client wrote, in which a match or a call could begin.
class LeadIn {
 public:
  explicit LeadIn(std::string written) : joined_(std::move(written)), size_(joined_.size()) {}

  std::string text() const { return joined_.substr(0, size_); }
  std::size_t size() const { return size_; }
  // It, and then `rest`, which only grows from one call to the next.
  std::string_view before(std::string_view rest) {
    if (size_ == 0) return rest;
    return joined_.append(rest.substr(std::min(joined_.size() - size_, rest.size())));
  }

 private:
  std::string joined_;
  std::size_t size_;
};

}  // namespace tazuna
