#pragma once

#include <optional>
#include <string>

#include "core/turn/saved_transcripts.hpp"
#include "formats/config/settings.hpp"
#include "io/net/loop.hpp"

namespace tazuna {

// Keeps a gateway's state in step with other gateways, at the moments when a turn depends on it.
// This base is for a gateway that has its store to itself, and so has nothing to do.
class StateSync {
 public:
  struct Saved {
    CacheKey key;
    SavedTranscript transcript;
  };

  StateSync() = default;
  StateSync(const StateSync&) = delete;
  StateSync& operator=(const StateSync&) = delete;
  virtual ~StateSync() = default;

  struct CaughtUp {
    bool may_have_transcript = false;  // another gateway saved one of the user's
    bool is_current = true;            // else the store gave no answer in time
  };

  // Before a turn is admitted: the user's sessions and counts. A turn with a kept history waits
  // longer for the store than others, here and in publish(). With no `turn_id` it only looks.
  virtual net::Task<CaughtUp> catch_up(std::string user, std::string turn_id, Limits limits,
                                       bool has_history);
  virtual void refund(const std::string& /*user*/, const std::string& /*turn_id*/) {}
  // Moves a transcript from the shared store to this gateway.
  virtual net::Task<> fetch_transcript(CacheKey key);
  // Before a reply's last event, so that the client's next request finds it at any gateway.
  // Returns whether it will.
  virtual net::Task<bool> publish(std::optional<Saved> saved, bool has_history);
  // Whether publish() can take time.
  virtual bool may_wait() const { return false; }
  virtual void stop() {}
};

}  // namespace tazuna
