#include "formats/engine/token_meter.hpp"

#include <algorithm>

namespace tazuna {
namespace {

constexpr std::size_t max_single_token_bytes = 16;
constexpr Tokens max_markup_tokens = 16;
constexpr Tokens max_tag_tokens = 4;  // a thought's two markers, and a blank line after each

// Engines that give no count mostly send one token a chunk.
Tokens estimate_chunk(std::size_t bytes) {
  return bytes <= max_single_token_bytes ? 1 : estimate_tokens(bytes);
}

}  // namespace

void TokenMeter::observe(const Chunk& chunk) {
  if (chunk.prompt_tokens > 0) prompt_tokens_ = chunk.prompt_tokens;
  if (chunk.cached_tokens && chunk.cached_tokens <= prompt_tokens_) {
    cached_tokens_ = chunk.cached_tokens;
  }
  if (chunk.reasoning_tokens > 0) reasoning_tokens_ = chunk.reasoning_tokens;
  if (chunk.generated_tokens > 0) {
    generated_ = *chunk.generated_tokens;
  } else if (chunk.has_payload()) {
    std::size_t bytes = chunk.thought.size() + chunk.content.size();
    for (const CallFragment& call : chunk.call_fragments) bytes += call.arguments.size();
    generated_ += estimate_chunk(bytes);
    estimated_ = true;
  }
}

void TokenMeter::charge(Delta& delta) {
  Tokens fresh = std::max<Tokens>(generated_ - charged_, 0);
  charged_ += fresh;
  const bool answers = !delta.answer.empty() || delta.calling;
  if (!delta.thought.empty()) {
    const Tokens thought_bytes = std::ssize(delta.thought);
    delta.thought_tokens = fresh * thought_bytes / (thought_bytes + std::ssize(delta.answer));
    charged_to_thought_ += delta.thought_tokens;
    fresh -= delta.thought_tokens;
  }
  // The tags that the engine swallowed show as a jump in its count at the answer's first text.
  if (answers && !answering_) {
    delta.markup_tokens =
        std::clamp<Tokens>(fresh - estimate_chunk(delta.answer.size()), 0, max_tag_tokens);
    answering_ = true;
  }
  delta.answer_tokens = fresh - delta.markup_tokens;
}

void TokenMeter::settle(Ending& ending) const {
  const Tokens rest = generated_ - charged_;
  if (estimated_ && charged_to_thought_ > 0) {
    // A difference that tags and a call's markup can explain says that each chunk was one token.
    const bool exact = rest >= 0 && rest <= max_markup_tokens;
    const Tokens guess = exact ? charged_to_thought_ : charged_to_thought_ * generated_ / charged_;
    ending.thought_tokens = reasoning_tokens_.value_or(guess) - charged_to_thought_;
  }
  // Tokens that a cut kept from becoming text are generated again, and counted then.
  if (estimated_ || ending.kind == Ending::Kind::finished) {
    ending.markup_tokens = rest - ending.thought_tokens;
  }
}

}  // namespace tazuna
