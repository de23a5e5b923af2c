#include "formats/engine/trial_script.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

#include "base/wire/pattern.hpp"
#include "formats/reasoning/final_answer.hpp"

namespace tazuna {
namespace {

// Only blanks and punctuation may stand between the box and the close.
bool thinks_on(std::string_view after_box) {
  static const Pattern word(R"([\pL\pN])");
  return word.found_in(after_box);
}

}  // namespace

TrialScript::TrialScript(LegContext context, LegOrder order)
    : turns_context_(std::move(context)), order_(std::move(order)) {}

std::optional<HttpCall> TrialScript::next_call() {
  // Here and not in the constructor, since this runs beside the loop if the prompt is large.
  if (!leg_) {
    prompt_ = turns_context_.prompt;
    prompt_.sampling = {json_member("temperature", "0"), json_member("repetition_penalty", "1")};
    prompt_.top_logprobs = 1;
    const LegContext& it = turns_context_;
    leg_ = leg_script({prompt_, it.engine, it.upstream, it.probed, it.context_size, it.priority,
                       it.cache_salt, it.kind},
                      std::move(order_));
  }
  return is_decided() ? std::nullopt : leg_->next_call();
}

void TrialScript::on_reply(const HttpReply& reply) {
  leg_->on_reply(reply);
  collect();
}

bool TrialScript::on_stream(std::string_view bytes) {
  const bool has_more = leg_->on_stream(bytes);
  collect();
  const bool can_stick_at_hang_up = adapter_for(turns_context_.kind).revive != nullptr;
  return has_more && (can_stick_at_hang_up || !is_decided());
}

void TrialScript::on_stream_end() {
  leg_->on_stream_end();
  collect();
}

void TrialScript::collect() {
  for (Delta& delta : leg_->take_deltas()) {
    tokens_ += delta.tokens();
    if (has_closed_) continue;
    thought_ += delta.thought;
    std::ranges::move(delta.logprobs, std::back_inserter(logprobs_));
    has_closed_ = !delta.answer.empty();
  }
}

bool TrialScript::is_decided() const {
  const auto box = box_at_start(thought_);
  return has_closed_ || tokens_ > max_trial_tokens ||
         (box && (box->empty() || thinks_on(std::string_view(thought_).substr(box->size()))));
}

// Of the first tokens, which must spell at least that many bytes.
std::optional<double> TrialScript::probability_of(std::size_t bytes) const {
  double sum = 0;
  std::size_t spelled = 0;
  for (const Logprob& token : logprobs_) {
    sum += Json::parse_or_absent(token.json)["logprob"].number().value_or(-HUGE_VAL);
    spelled += token.bytes;
    if (spelled >= bytes) return std::exp(sum);
  }
  return std::nullopt;
}

std::span<const CallUsage> TrialScript::usage() const {
  return leg_ ? leg_->usage() : std::span<const CallUsage>();
}

Trial TrialScript::trial() const {
  const Tokens tokens = std::max(tokens_, usage().empty() ? 0 : usage().back().generated_tokens);
  const std::string_view box = box_at_start(thought_).value_or("");
  const auto probability = probability_of(box.size());
  if (box.empty() || !probability) return {.tokens = tokens};
  const bool closes = has_closed_ && !thinks_on(std::string_view(thought_).substr(box.size()));
  return {std::string(box), *probability, closes, tokens};
}

}  // namespace tazuna
