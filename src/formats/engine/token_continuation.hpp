#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "formats/engine/raw_continuation.hpp"
#include "formats/engine/token_routes.hpp"

namespace tazuna {

// Tools, formats and images need what only the chat route has.
LegCapabilities capabilities_with_token_routes(const LegContext& context);

// A RawContinuation whose prompt is ids: those that the engine rendered, and then the transcript's.
// The first are never tokenized again, since some renderers keep a user's text apart from markup.
class TokenContinuation : public RawContinuation {
 public:
  void on_reply(const HttpReply& reply) override;

 protected:
  TokenContinuation(const LegContext& for_context, LegOrder order, const TokenRoutes& routes);

  // The model, sampling values and what else goes on both routes.
  virtual JsonObject base_body() = 0;
  // A chat call, with the ids of its prompt if they are not empty.
  virtual HttpCall chat_call_with(std::string_view ids) = 0;

  JsonObject chat_body(std::string_view ids, std::string_view final_message = {});
  Expectation chat_expectation();
  void on_output_end(const StreamReader& reader) override;

 private:
  HttpCall chat_call() final { return chat_call_with({}); }
  HttpCall rendering_call() final;
  void on_rendering(const HttpReply& reply) final;
  HttpCall continuing_call(const std::string& addition, Expectation expectation) final;
  void on_addition_tokenized(const Json& reply);
  // How many tokens a call may generate after the ids that are known so far.
  Tokens room() const;
  // In these cases the thought can arrive as content, with no opening marker to show it.
  bool may_mislabel_thought();

  // Ids as JSON has them, without the brackets.
  struct Ids {
    std::string list;
    Tokens count = 0;
  };
  static std::optional<Ids> ids_in(const Json& reply);

  const TokenRoutes& routes_;
  std::optional<Ids> rendered_ids_;
  std::string addition_;
  Ids addition_ids_;
  bool is_tokenizing_addition_ = false;
  bool has_unlabelled_thought_ = false;
  std::optional<Tokens> context_size_;
};

}  // namespace tazuna
