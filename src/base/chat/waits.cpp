#include "base/chat/waits.hpp"

#include <algorithm>

#include "base/wire/json_writer.hpp"

namespace tazuna {

std::string to_json(const std::vector<Wait>& waits) {
  JsonArray array;
  for (const Wait& wait : waits) {
    array.raw(JsonObject()
                  .text("cause", wait_cause_names.of(wait.cause))
                  .number("start_ms", wait.start.count())
                  .number("ms", wait.took.count())
                  .close());
  }
  return array.close();
}

void WaitLog::set_cause(std::optional<WaitCause> cause, Duration now) {
  if (cause == cause_) return;
  ended_ = all(now);
  cause_ = cause;
  since_ = now;
}

std::vector<Wait> WaitLog::all(Duration now) const {
  std::vector<Wait> waits = ended_;
  if (!cause_ || now == since_) return waits;
  const auto latest = std::ranges::find(waits.rbegin(), waits.rend(), *cause_, &Wait::cause);
  if (latest != waits.rend() &&
      (latest->start + latest->took == since_ || waits.size() >= max_listed_apart)) {
    latest->took += now - since_;
  } else {
    waits.push_back({*cause_, since_, now - since_});
  }
  return waits;
}

Duration WaitLog::total(Duration now) const {
  Duration sum = {};
  for (const Wait& wait : all(now)) sum += wait.took;
  return sum;
}

Duration WaitLog::total_of_outages(Duration now) const {
  Duration sum = {};
  for (const Wait& wait : all(now)) sum += is_outage(wait.cause) ? wait.took : Duration();
  return sum;
}

}  // namespace tazuna
