#pragma once

#include <cstddef>
#include <string>

#include "gateway/pipeline/services.hpp"
#include "io/store/store.hpp"

// The turns that run or wait, as the operator sees them.

namespace tazuna {

// A JSON object of this gateway's `host`, its counts of `running` and `waiting` turns, and as
// `turns` up to `limit` of each: the oldest of those that run, and the next of those that wait.
std::string open_turns_json(const Services& services, std::size_t limit);

// Returns whether this gateway has the turn.
bool cancel_for_operator(const RunningTurns& turns, const std::string& id);

// Writes that JSON to a shared store each second, so that any gateway's dashboard can show it.
class OpenTurnsWriter {
 public:
  OpenTurnsWriter(const Services& services, Store& store);
  OpenTurnsWriter(const OpenTurnsWriter&) = delete;
  OpenTurnsWriter& operator=(const OpenTurnsWriter&) = delete;
  ~OpenTurnsWriter();

 private:
  void write();

  const Services& services_;
  Store& store_;
  net::Alarm alarm_;
};

}  // namespace tazuna
