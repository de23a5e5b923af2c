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

  // Before a turn is admitted: the user's sessions and counts. Returns whether another gateway
  // saved a transcript of theirs.
  virtual net::Task<bool> catch_up(std::string user, std::string turn_id, Limits limits);
  virtual void refund(const std::string& /*user*/, const std::string& /*turn_id*/) {}
  // Moves a transcript from the shared store to this gateway.
  virtual net::Task<> fetch_transcript(CacheKey key);
  // Before a reply's last event, so that the client's next request finds it at any gateway.
  virtual net::Task<> publish(std::optional<Saved> saved);
  // Whether publish() can take time.
  virtual bool may_wait() const { return false; }
  virtual void stop() {}
};

}  // namespace tazuna
