#include "formats/engine/probe.hpp"

#include "base/wire/sse.hpp"

namespace tazuna {
namespace {

constexpr std::size_t max_probe_calls = 200;
constexpr std::size_t max_probe_reply_bytes = std::size_t{1} << 20;

}  // namespace

std::string_view ProbeCalls::text(HttpCall call) {
  const auto known = replies_.find({call.path, call.body});
  if (known != replies_.end()) return known->second;
  if (!first_unanswered_) first_unanswered_ = std::move(call);
  return {};
}

std::optional<HttpCall> Probe::next_call() {
  if (was_turned_away_) return std::nullopt;
  calls_.first_unanswered_.reset();
  found_ = examine_(calls_, upstream_, configured_);
  return calls_.replies_.size() < max_probe_calls ? calls_.first_unanswered_ : std::nullopt;
}

void Probe::on_reply(const HttpReply& reply) {
  // A passing fault must not be kept as the template's answer.
  is_repeating_ = reply.status == 500 && !is_repeating_;
  if (is_repeating_) return;
  was_turned_away_ = reply.status == 429 || reply.status > 501;
  was_key_refused_ = was_key_refused_ || reply.status == 401 || reply.status == 403;
  saw_server_error_ = saw_server_error_ || reply.status == 500;
  const bool is_usable = reply.status == 200 && reply.body.size() <= max_probe_reply_bytes;
  const HttpCall& call = *calls_.first_unanswered_;
  calls_.replies_[{call.path, call.body}] = is_usable ? reply.body : "";
}

// Engines report a template's refusal as a 500, and a template that renders a plain question may
// rightly refuse the rest.
Probe::Outcome Probe::outcome() const {
  if (was_turned_away_) return Outcome::turned_away;
  const bool is_doubtful = was_key_refused_ || (saw_server_error_ && !found_.continues_answer);
  return is_doubtful ? Outcome::unreliable : Outcome::reliable;
}

ProbedCapabilities examine_template(const Render& render, const Generate& generate,
                                    const ReasoningSettings& configured) {
  if (!render(one_question()).contains(probe_word::question)) {
    return {.format = configured_format(configured)};
  }
  DerivedFormat derived = derive_format(render, generate, configured);
  ProbedCapabilities found{.format = std::move(derived.format),
                           .thinks = derived.thinks,
                           .labels_thought = derived.engine_labels_thought,
                           .continues_answer = true};
  found.continues_thought = found.writes_markers = found.format.is_known();
  if (found.format.template_opens) found.blanks.after_open = found.format.blanks.after_open;
  found.history = derive_history_forms(render, found.format);
  return found;
}

std::vector<Json> events_in(std::string_view stream, const ChunkFormat& chunks) {
  SseReader reader(chunks.is_json_lines);
  reader.feed(stream);
  std::vector<Json> events;
  while (auto data = reader.next()) events.push_back(Json::parse_or_absent(*std::move(data)));
  return events;
}

Sample sample_in(const std::vector<Json>& events, const ChunkFormat& chunks) {
  Sample sample;
  for (const Json& event : events) {
    const Chunk chunk = chunks.read(event);
    sample.has_labelled_thought = sample.has_labelled_thought || !chunk.thought.empty();
    sample.text += chunk.content;
  }
  // The parser has taken the markers, and what is left is answer.
  if (sample.has_labelled_thought) sample.text.clear();
  return sample;
}

}  // namespace tazuna
