#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/chat/transcript.hpp"
#include "base/chat/units.hpp"
#include "base/wire/json.hpp"

namespace tazuna {

struct CallFragment {
  std::string_view key;  // tells calls apart. Without one, a name begins a new call
  std::string_view name;
  std::string_view arguments;
  std::string_view id = {};
};

// One event of a stream, or a whole reply, with each engine's spelling evened out.
// The views point into the Json that it was read from.
struct Chunk {
  std::string_view thought;
  std::string_view content;
  std::vector<CallFragment> call_fragments;
  std::string_view finish_reason;
  std::optional<Tokens> prompt_tokens;
  std::optional<Tokens> cached_tokens;     // of those
  std::optional<Tokens> generated_tokens;  // so far
  std::optional<Tokens> reasoning_tokens;
  std::vector<Logprob> logprobs;

  bool has_payload() const {
    return !thought.empty() || !content.empty() || !call_fragments.empty();
  }
};

// How an engine writes its stream.
struct ChunkFormat {
  Chunk (*read)(const Json& event);
  bool is_json_lines = false;  // and not server-sent events
  // It breaks off, with no finish reason, when the model writes one token over and over.
  bool stops_at_repeats = false;
};

Chunk read_openai_chunk(const Json& event);
// The parts of it that other formats share.
Chunk read_openai_usage(const Json& usage);
std::vector<CallFragment> read_fragments(const Json& calls);
std::vector<Logprob> read_logprobs(const Json& tokens);

// A count from an engine, if it is a plausible one.
std::optional<Tokens> token_count(const Json& value);

}  // namespace tazuna
