#pragma once

#include <optional>
#include <string>
#include <utility>

#include "formats/engine/chat_leg.hpp"

namespace tazuna {

LegCapabilities capabilities_with_raw_route(const LegContext& context, bool answer_needs_chat);

// A leg on an engine whose chat route cannot resume an open thought. It has the engine render the
// prompt, appends the transcript, and goes on over the route that takes raw text.
class RawContinuation : public ChatLeg {
 public:
  void on_reply(const HttpReply& reply) override;

 protected:
  struct AnswerNeeds {
    bool chat_route;  // for its tool parser, or for anything else that the raw route lacks
    bool own_call;    // because the answer's options must not constrain the thought
  };
  RawContinuation(LegContext for_context, LegOrder order, AnswerNeeds needs);

  virtual HttpCall chat_call() = 0;
  // It is asked for again until on_rendering() has called set_rendered(), or ended the leg.
  virtual HttpCall rendering_call() = 0;
  virtual void on_rendering(const HttpReply& reply) = 0;
  // A call whose prompt is the rendered one and then `addition`. It is for the raw route, unless
  // the chat route takes a prompt too.
  virtual HttpCall continuing_call(const std::string& addition, Expectation expectation) = 0;

  void on_output_end(const StreamReader& reader) override;
  // Ends the leg with the error, whichever of its calls got it.
  void on_error_reply(const HttpReply& reply) { ChatLeg::on_reply(reply); }
  void set_rendered(std::string rendered) { rendered_ = std::move(rendered); }
  const std::string& rendered() const { return *rendered_; }
  bool is_on_raw_route() const { return is_on_raw_route_; }
  void start_over_on_raw_route() { is_on_raw_route_ = true; }

 private:
  HttpCall write_call() final;
  bool needs_rendering();

  AnswerNeeds needs_;
  bool is_on_raw_route_;
  std::optional<std::string> rendered_;
};

}  // namespace tazuna
