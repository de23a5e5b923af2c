#pragma once

#include <compare>
#include <set>
#include <string>
#include <vector>

#include "base/util/by_name.hpp"
#include "core/turn/saved_transcript.hpp"
#include "io/store/batches.hpp"

// The lines of batches that have begun and have no result yet. Each is held by one gateway, or by
// none. Only its holder can give it a result, and that takes it off this table, so it gets just
// one.

namespace tazuna {

struct LineId {
  std::string batch;
  std::int64_t position;

  auto operator<=>(const LineId&) const = default;
};

// A gateway that runs lines. Its beat grows for as long as it lives.
struct Holder {
  std::string gateway;
  std::int64_t beat;
};

struct OpenBatch {
  std::string id;
  std::string user;
  std::string key;
  std::int64_t created_unix_ms;
  std::int64_t unheld_lines;  // with no result, and no gateway
};

struct OpenWork {
  std::vector<OpenBatch> batches;  // the oldest first
  std::set<LineId> own_lines;
  std::vector<Holder> other_holders;
};
OpenWork find_open_work(Statements& sql, std::string_view gateway);

struct ClaimedLine {
  LineId id;
  std::string turn_id;  // the same at every try
  std::string text;
  std::string transcript;  // JSON, or empty
};
// Lines that were let go come first. It takes from `bytes_left`, and stops once that is used up.
std::vector<ClaimedLine> claim_lines(Statements& sql, const Holder& holder,
                                     const std::string& batch_id, std::int64_t count,
                                     std::int64_t& bytes_left, std::int64_t now_unix_ms);

// What a gateway has to say of a line. The store ignores it unless the gateway holds that line.
struct LineNews {
  enum class Kind : std::uint8_t { goes_on, let_go, completed, failed };
  LineId id;
  Kind kind;
  std::optional<SavedTranscript> transcript = {};  // else the stored one stays
  std::string result = {};
};
void save_news(Statements& sql, const Holder& holder, const std::vector<LineNews>& news,
               std::int64_t now_unix_ms);

// Lets go of its lines, unless its beat has grown since.
void dismiss_holder(Statements& sql, const Holder& holder);

}  // namespace tazuna
