#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/chat/early_exit.hpp"
#include "formats/engine/adapter.hpp"

namespace tazuna {

// A trial: a leg that continues a thought from its cue, greedily and with logprobs, and stops as
// soon as its result is known. None of its output goes into the transcript.
class TrialScript final : public Script {
 public:
  TrialScript(LegContext context, LegOrder order);

  std::optional<HttpCall> next_call() override;
  void on_reply(const HttpReply& reply) override;
  bool on_stream(std::string_view bytes) override;
  void on_stream_end() override;
  bool left_engine_running() const override { return leg_ && leg_->left_engine_running(); }
  std::optional<HttpCall> abort_call() const { return leg_ ? leg_->abort_call() : std::nullopt; }

  std::span<const CallUsage> usage() const;
  // Once it is over: whether the engine gave nothing at all.
  bool has_failed() const { return tokens_ == 0; }
  // Any doubt leaves its box empty.
  Trial trial() const;

 private:
  void collect();
  bool is_decided() const;
  std::optional<double> probability_of(std::size_t bytes) const;

  LegContext turns_context_;
  LegOrder order_;
  Prompt prompt_;
  std::unique_ptr<LegScript> leg_;
  std::string thought_;
  std::vector<Logprob> logprobs_;
  Tokens tokens_ = 0;
  bool has_closed_ = false;
};

}  // namespace tazuna
