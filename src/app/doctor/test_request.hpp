#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/wire/sse.hpp"
#include "formats/engine/adapter.hpp"

namespace tazuna {

// What came of one test request.
struct TestResult {
  std::string thought = {};
  std::string answer = {};
  std::vector<ToolCall> calls = {};
  bool labelled_thought = false;  // by the engine itself
  std::optional<Error> failure = {};

  bool has_output() const { return !thought.empty() || !answer.empty() || !calls.empty(); }
};

// Watches one leg of the gateway's own, and ends it if the engine ignores its limit.
class TestRequest final : public Script {
 public:
  TestRequest(const LegContext& context, const LegOrder& leg);

  // Sends to `path` what would go to /v1/chat/completions.
  void divert_chat(std::string path) { chat_path_ = std::move(path); }

  std::optional<HttpCall> next_call() override;
  void on_reply(const HttpReply& reply) override;
  bool on_stream(std::string_view bytes) override;
  void on_stream_end() override;
  bool left_engine_running() const override { return leg_->left_engine_running(); }

  // `fault` is why its calls did not run to their end.
  TestResult result(const std::optional<Error>& fault) const;

 private:
  void collect();
  bool overran() const;

  const LegContext& context_;
  std::unique_ptr<LegScript> leg_;
  Tokens max_tokens_;
  std::string chat_path_;
  std::optional<SseReader> events_;
  TestResult seen_;
  std::string refusal_;  // of the last call, in the engine's words
  Tokens tokens_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace tazuna
