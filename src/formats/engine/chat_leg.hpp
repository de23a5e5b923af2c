#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/wire/json_writer.hpp"
#include "formats/engine/adapter.hpp"
#include "formats/engine/stream_reader.hpp"
#include "formats/reasoning/transcript_text.hpp"

namespace tazuna {

// What the legs of all engines share: reading the stream, and reading errors. A subclass writes the
// calls.
class ChatLeg : public LegScript {
 public:
  ChatLeg(LegContext context, LegOrder leg);

  std::optional<HttpCall> next_call() override;
  void on_reply(const HttpReply& reply) override;
  bool on_stream(std::string_view bytes) override;
  void on_stream_end() override;
  bool left_engine_running() const override { return reader_ && !reader_->saw_finish(); }

  std::vector<Delta> take_deltas() override;
  std::span<const CallUsage> usage() const override { return usage_; }
  bool has_ended() const override { return ending_.has_value(); }
  Ending take_ending() override { return std::move(ending_).value_or(Ending()); }

 protected:
  virtual HttpCall write_call() = 0;
  // What the request asks for that this kind of engine cannot do.
  virtual std::optional<Error> unsupported() const;
  // A call's output is over. By default so is the leg.
  virtual void on_output_end(const StreamReader& reader);

  // The next call generates, and its output is read with this expectation.
  void expect(Expectation expectation);
  // A call to an OpenAI-style route, whose output is read with this expectation.
  HttpCall generate(std::string path, JsonObject& body, Expectation expectation,
                    bool streamed = true);
  // Where a chat call for the leg's goal leaves the model.
  Expectation usual_expectation() const;
  void add_max_tokens(JsonObject& body);
  // Whether a chat call needs a final assistant message.
  bool prefills_answer() const;
  // A format counts as a call here, since an engine's grammar writes the answer's opening.
  Reply possible_reply() const;
  void end(Ending ending) { ending_ = std::move(ending); }

  const LegContext& context() const { return context_; }
  const ReasoningFormat& format() const { return context_.probed.format; }
  const Prompt& prompt() const { return context_.prompt; }
  // Its thought grows with the deltas, so that a later call can go on from an earlier one.
  LegOrder& leg() { return leg_; }

 private:
  void defuse_order();
  void name_the_limit(Ending& cut) const;
  bool may_quote() const;
  void collect();

  LegContext context_;
  LegOrder leg_;
  std::optional<StreamReader> reader_;
  std::vector<Delta> deltas_;
  std::vector<CallUsage> usage_;
  std::optional<Ending> ending_;
  bool sent_max_tokens_ = false;
  bool has_added_prefill_ = false;
};

template <typename Kind>
std::unique_ptr<LegScript> make_leg(const LegContext& context, LegOrder leg) {
  return std::make_unique<Kind>(context, std::move(leg));
}

template <typename Kind>
std::unique_ptr<Counting> make_counting(const LegContext& context, const LegOrder& leg) {
  return std::make_unique<Kind>(context, leg);
}

}  // namespace tazuna
