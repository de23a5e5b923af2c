#pragma once

#include "base/chat/error.hpp"
#include "base/chat/plan.hpp"
#include "gateway/fleet/live_turn.hpp"
#include "gateway/pipeline/phases.hpp"

namespace tazuna {

// Where a turn's reply goes. It gets refuse(), or send_count(), or relay() and then finish().
// Each that returns a bool says whether the client is still there.
class ReplySink {
 public:
  ReplySink() = default;
  ReplySink(const ReplySink&) = delete;
  ReplySink& operator=(const ReplySink&) = delete;
  virtual ~ReplySink() = default;

  // Whether the time that relay() and finish() take beyond the turn's is a client's reading.
  virtual bool has_own_reader() const { return false; }

  // What a client may like to know, before any of the reply.
  virtual void on_admission(const Admission& /*admission*/) {}
  virtual void on_plan(const Plan& /*plan*/) {}
  // At any time before finish().
  virtual void on_history_warning(HistoryWarning /*warning*/) {}

  // After an internal error, this can also take the place of finish().
  virtual net::Task<> refuse(const Error& error) = 0;
  virtual net::Task<bool> send_count(Counted counted) = 0;
  // Passes output on until the turn is over, and holds back the reply's end.
  virtual net::Task<bool> relay(LiveTurn& live) = 0;
  virtual net::Task<bool> finish(LiveTurn& live) = 0;
};

}  // namespace tazuna
