#include "core/turn/thought.hpp"

#include <utility>

#include "base/util/text.hpp"

namespace tazuna {

Thought::Thought(const Plan& plan)
    : concludes_when_busy_(plan.concludes_when_busy),
      breaks_loops_(plan.breaks_loops),
      grant_(plan.first_grant, plan.ceiling) {}

void Thought::resume(const Transcript& transcript, const TurnProgress& progress) {
  written_ = {transcript.thought_lead, transcript.thought};
  tokens_ = text().empty() ? 0 : transcript.thought_tokens;
  discarded_tokens_ = progress.discarded_thought_tokens;
  end_ = progress.thought_end;
  conclusion_ = progress.conclusion;
  shortenings_ = progress.shortenings;
  is_over_ = progress.answering;
  grant_.cover(tokens_);
  loops_.feed(text());
}

std::optional<ThoughtEnd> Thought::add(const Delta& delta, std::string_view unreported_lead) {
  if (text().empty() && lead().empty()) written_.lead = unreported_lead;
  const std::string_view added = written_.append(delta.thought);
  tokens_ += delta.thought_tokens;
  came_late_ = is_over_;
  const bool yields = concludes_when_busy_ && others_wait_ && tokens_ >= grant_.tokens();
  if (!yields) grant_.cover(tokens_);

  // A thought that ends in this very delta needs no closing.
  if (text().empty() || !trim(delta.answer).empty() || delta.calling) return std::nullopt;
  if (is_at_ceiling() || text().size() > max_text_bytes) return ThoughtEnd::ceiling;
  if (yields) return ThoughtEnd::busy;
  if (breaks_loops_ && loops_.feed(added)) return ThoughtEnd::loop;
  return std::nullopt;
}

void Thought::add_tokens(Tokens tokens) {
  if (text().empty()) return;
  tokens_ += tokens;
  grant_.cover(tokens_);
}

void Thought::close(ThoughtEnd end) {
  if (!is_open()) return;
  end_ = end;
  is_over_ = true;
}

void Thought::settle(std::string conclusion) {
  conclusion_ = std::move(conclusion);
  close(ThoughtEnd::settled);
}

Tokens Thought::end_naturally() {
  close(ThoughtEnd::natural);
  is_over_ = true;
  return text().empty() ? std::exchange(tokens_, 0) : 0;
}

bool Thought::shorten() {
  if (text().empty() || shortenings_ == max_shortenings) return false;
  close(ThoughtEnd::ceiling);
  ++shortenings_;
  return true;
}

void Thought::drop_if_empty(bool keeps_lead) {
  if (!text().empty()) return;
  tokens_ = 0;
  if (!keeps_lead) written_.lead.clear();
}

void Thought::start_again() {
  written_ = {};
  tokens_ = 0;
  loops_ = {};
}

TurnProgress Thought::progress() const {
  return {.answering = is_over_,
          .thought_end = end_,
          .shortenings = shortenings_,
          .discarded_thought_tokens = discarded_tokens_,
          .conclusion = conclusion_};
}

}  // namespace tazuna
