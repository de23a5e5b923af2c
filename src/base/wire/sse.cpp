#include "base/wire/sse.hpp"

#include <utility>

#include "base/wire/json.hpp"

namespace tazuna {

void SseReader::feed(std::string_view bytes) {
  unread_.erase(0, start_);
  searched_ -= std::exchange(start_, 0);
  unread_ += bytes;
}

std::optional<std::string> SseReader::next() {
  for (std::size_t end = 0; (end = unread_.find('\n', searched_)) != std::string::npos;) {
    std::string_view line = std::string_view(unread_).substr(start_, end - start_);
    start_ = searched_ = end + 1;
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (bare_lines_ && !line.empty()) return std::string(line);
    if (line.empty() && !data_.empty()) return std::exchange(data_, {});
    if (!line.starts_with("data:")) continue;
    line.remove_prefix(line.starts_with("data: ") ? 6 : 5);
    if (!data_.empty()) data_ += '\n';
    data_.reserve(data_.size() + line.size() + json_padding);
    data_ += line;
  }
  searched_ = unread_.size();
  return std::nullopt;
}

}  // namespace tazuna
