#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/chat/leg.hpp"
#include "base/wire/sse.hpp"
#include "formats/engine/chunk.hpp"
#include "formats/engine/token_meter.hpp"
#include "formats/reasoning/thought_splitter.hpp"

namespace tazuna {

inline constexpr std::size_t max_calls_per_turn = 128;
inline constexpr std::size_t max_call_bytes = std::size_t{8} << 20;

// Where the prompt leaves the model. Engines mislabel continued text, so the gateway says which
// phase it is in.
struct Expectation {
  enum class Start : std::uint8_t {
    anywhere,        // the engine's labels, or a leading marker, tell
    open_thought,    // unlabelled text is thought, up to the closing marker
    closed_thought,  // more thought is not wanted
    mid_answer,      // everything is answer
  };
  enum class Halt : std::uint8_t { never, at_answer_without_thought, at_answer };

  Start start = Start::anywhere;
  Halt halt = Halt::never;
  bool labels_may_lie = false;  // the whole answer may come labelled as thought
  // Blanks that the transcript already has, and that the engine may report again.
  std::string answer_overlap = {};
  std::string thought_overlap = {};
  Tokens second_thought_limit = max_second_thought_tokens;  // after a closed thought
  // The closing marker's token, where a parser may drop it from an answer and chunks have their
  // ids.
  std::optional<std::int64_t> close_id = {};
};

// Turns the stream of one call into deltas and an ending.
class StreamReader {
 public:
  StreamReader(ChunkFormat chunks, const ReasoningFormat& format, Expectation expectation);

  // Returns whether more is wanted.
  bool feed(std::string_view bytes);
  // Reads a reply that was not streamed.
  void feed_whole(std::string body);
  void finish();

  std::vector<Delta> take_deltas() { return std::exchange(deltas_, {}); }
  CallUsage usage() const { return meter_.usage(); }
  // Whether it stopped short of the answer, as the expectation asked.
  bool halted() const { return halted_; }
  // The frame in which the engine reported an error, if it did.
  const Json& error_frame() const { return error_frame_; }
  // For one that has halted: whether that was at the end of a thought, however empty.
  bool passed_close() const {
    return saw_thought_ || expectation_.start == Expectation::Start::open_thought;
  }
  bool saw_finish() const { return !finish_reason_.empty(); }
  bool saw_answer() const { return saw_answer_; }
  bool produced() const { return saw_thought_ || saw_answer_; }
  bool finished_inside_call() const { return finished_inside_call_; }
  Ending ending() const;

 private:
  void read_event(std::string data);
  void read_calls(const std::vector<CallFragment>& fragments);
  std::string_view labelled_thought(std::string_view text);
  void emit(ThoughtSplitter::Split split, bool calling);
  void count_repeats(const Chunk& chunk);
  bool second_thought_is_too_long() const;

  ChunkFormat chunks_;
  const ReasoningFormat& format_;
  Expectation expectation_;
  SseReader sse_;
  ThoughtSplitter splitter_;
  TokenMeter meter_;

  std::vector<Delta> deltas_;
  Delta second_thought_;           // after the thought was closed
  std::vector<Logprob> logprobs_;  // of tokens that are in no delta yet
  std::vector<ToolCall> calls_;
  struct CallLabel {
    std::string key;
    std::string id;
  };
  std::vector<CallLabel> call_labels_;
  std::size_t call_bytes_ = 0;
  std::string finish_reason_;
  std::optional<Ending> garbage_;  // if the stream cannot be read on
  Json error_frame_;
  std::string last_text_;
  int repeats_ = 0;                 // of that chunk, in a row
  bool saw_dropped_close_ = false;  // since the last delta
  bool saw_thought_ = false;
  bool saw_inline_thought_ = false;
  bool saw_answer_ = false;
  bool finished_inside_call_ = false;
  bool halted_ = false;
  bool overthought_ = false;
  bool over_ = false;
};

}  // namespace tazuna
