#include "core/session/session.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/util/digest.hpp"
#include "base/util/text.hpp"
#include "core/session/history.hpp"
#include "formats/reasoning/reasoning_format.hpp"

namespace tazuna {
namespace {

constexpr Tokens assumed_context = 131'072;  // where the engine does not say
// Dropping an old thought changes the prompt from there on, and costs the engine its cache. So
// several go at once.
constexpr std::size_t thoughts_dropped_together = 4;

// A thought's end holds its conclusions.
Memory ending_of(const Memory& thought, Tokens max_tokens) {
  if (thought.tokens <= max_tokens) return thought;
  const auto bytes =
      static_cast<std::size_t>(std::ssize(thought.text) * max_tokens / thought.tokens);
  return {fmt::format("...{}", utf8_tail(thought.text, bytes)), max_tokens};
}

// Clients echo messages loosely: the system text changes, and blanks and arguments are respelled.
std::string fingerprint(std::span<const Message> messages, std::string_view answer = {}) {
  std::string words;
  const auto add = [&](Role role, std::string_view text) {
    if (!text.empty()) words += fmt::format("{} {} {}", static_cast<int>(role), text.size(), text);
  };
  for (const Message& message : messages) {
    if (message.role == Role::user || message.role == Role::assistant) {
      add(message.role, trim(message.text()));
    }
  }
  add(Role::assistant, trim(answer));
  return hex(sha256(words));
}

// Tells a conversation from a side request under the same id, such as one for its title.
std::string instructions_of(std::span<const Message> messages) {
  return hex(
      sha256(!messages.empty() && messages[0].role == Role::system ? messages[0].text() : ""));
}

// Where the latest user message and its tool loop begin.
std::size_t loop_start(std::span<const Message> messages) {
  std::size_t start = messages.size();
  while (start > 0 && messages[start - 1].role != Role::user) --start;
  return start > 0 ? start - 1 : 0;
}

// For each message of the latest tool loop, and for the next one: a hash of the conversation's text
// up to the loop, and of the loop's results before that message.
std::vector<std::string> round_fingerprints(std::span<const Message> messages) {
  const std::size_t start = loop_start(messages);
  std::vector<std::string> all = {fingerprint(messages.first(start + 1))};
  for (const Message& message : messages.subspan(start)) {
    all.push_back(message.role == Role::tool ? hex(sha256(all.back() + message.text()))
                                             : all.back());
  }
  return all;
}

// A call's id names its turn, so this stored name needs no session.
CacheKey key_of_calls(const std::string& user, std::string_view turn_id) {
  return {user, fmt::format("calls::{}", turn_id)};
}

std::size_t count_from_history(const Prompt& prompt) {
  return static_cast<std::size_t>(
      std::ranges::count(prompt.messages, true, &Message::from_history));
}

bool has_its_thought(const Message& message) {
  return !trim(message.thought.text()).empty() || think_tags().is_closed_in(message.text());
}

}  // namespace

Session::Session(Sessions& sessions, std::string user, const Profile& profile, SessionIds ids)
    : sessions_(sessions),
      user_(std::move(user)),
      settings_(profile.session),
      shows_thought_(profile.thinking.show),
      may_think_(profile.thinking.mode != ThinkingMode::off),
      ids_(std::move(ids)) {}

// These names are stored, so they stay.
CacheKey Session::key(std::string_view kind, std::string_view what) const {
  return {user_, fmt::format("{}:{}:{}", kind, ids_.id.empty() ? "" : hex(sha256(ids_.id)), what)};
}

void Session::put(const CacheKey& key, Memory memory) {
  sessions_.put(key, std::move(memory), now_unix_ms_ + settings_.expire_after.count());
}

std::size_t Session::history_bytes(std::int64_t now_unix_ms) const {
  const SharedMemory history =
      keeps_history() ? sessions_.find(key("history"), now_unix_ms) : nullptr;
  return history ? history->text.size() : 0;
}

void Session::add_history(Prompt& prompt, std::int64_t now_unix_ms) {
  now_unix_ms_ = now_unix_ms;
  const SharedMemory history = keeps_history() ? find(key("history")) : nullptr;
  if (!history) return;
  history_digest_ = sha256(history->text);
  std::vector<Message> kept = read_history(history->text);
  for (Message& message : kept) message.from_history = message.role != Role::system;
  prompt.messages = join_history(std::move(kept), std::move(prompt.messages));
  kept_messages_ = count_from_history(prompt);
}

void Session::add_thoughts(Prompt& prompt, std::optional<Tokens> context,
                           std::int64_t now_unix_ms) {
  now_unix_ms_ = now_unix_ms;
  if (!settings_.carry_thinking) return;
  // Half of what is free, so that the model can still think and answer.
  const Tokens room = (context.value_or(assumed_context) - prompt.estimated_tokens()) / 2;
  const std::span<Message> messages = prompt.messages;
  const std::size_t start = loop_start(messages);

  Memory carried;
  if (messages[start].role == Role::user && carries_across_messages()) {
    // Chosen once for a user message and kept for its rounds, so that the prefix is stable.
    const CacheKey chosen = key("carried", fingerprint(messages.first(start + 1)));
    const SharedMemory earlier_choice =
        has_own_id() && prompt.is_tool_round() ? find(chosen) : nullptr;
    carried = earlier_choice ? *earlier_choice
                             : earlier_thought(messages.first(start)).value_or(Memory());
    carried =
        ending_of(carried, std::min(max_carried_tokens, context.value_or(assumed_context) / 8));
    if (has_own_id() && !earlier_choice && !prompt.tools.empty()) put(chosen, carried);
    if (!carried.text.empty() && carried.tokens <= room) {
      messages[start].recalled = Json::of(carried.text);
    }
  }
  carry_within_loop(prompt, context, room - carried.tokens);
}

std::optional<Memory> Session::earlier_thought(std::span<const Message> before) const {
  const bool follows_answer =
      std::ranges::any_of(before, [](const Message& it) { return it.role == Role::assistant; });
  SharedMemory thought = follows_answer ? find(key("answer", fingerprint(before))) : nullptr;
  if ((!thought || thought->text.empty()) && has_own_id()) {
    thought = find(follows_answer ? key("latest") : key("latest", instructions_of(before)));
  }
  return thought ? std::optional(*thought) : std::nullopt;
}

void Session::carry_within_loop(Prompt& prompt, std::optional<Tokens> context, Tokens room) const {
  const Tokens max_tokens = context.value_or(assumed_context) / 3;
  const auto tokens_of = [&](const SharedMemory& it) { return std::min(it->tokens, max_tokens); };
  std::vector<std::pair<Message*, SharedMemory>> found;
  Tokens total = 0;
  const auto loop = std::span(prompt.messages).subspan(loop_start(prompt.messages));
  const auto rounds =
      prompt.drops_call_ids ? round_fingerprints(prompt.messages) : std::vector<std::string>();
  for (std::size_t i = 0; i < loop.size(); ++i) {
    Message& message = loop[i];
    if (message.calls.empty() || has_its_thought(message)) continue;
    SharedMemory thought = find(key_of_calls(user_, turn_of_call(message.calls[0].id.text())));
    if (!thought && prompt.drops_call_ids) thought = find(key("round", rounds[i]));
    if (!thought || thought->text.empty()) continue;
    found.emplace_back(&message, thought);
    total += tokens_of(thought);
  }

  std::size_t first = 0;
  for (; first < found.size(); ++first) {
    const bool may_start_here = first % thoughts_dropped_together == 0 || first + 1 == found.size();
    if (total <= room && may_start_here) break;
    total -= tokens_of(found[first].second);
  }
  for (const auto& [message, thought] : std::span(found).subspan(first)) {
    message->recalled = Json::of(ending_of(*thought, max_tokens).text);
  }
}

void Session::remember(const Prompt& prompt, std::string_view turn_id, const Transcript& transcript,
                       std::int64_t now_unix_ms) {
  now_unix_ms_ = now_unix_ms;
  if (keeps_history() && prompt.previous_response.empty())
    extend_history(prompt, message_of(turn_id, transcript));
  if (!settings_.carry_thinking || !may_think_) return;
  if (!transcript.thought.empty()) {
    const Memory thought{transcript.thought, transcript.thought_tokens};
    if (!transcript.calls.empty()) put(key_of_calls(user_, turn_id), thought);
    if (!transcript.calls.empty() && prompt.drops_call_ids) {
      put_unless_ambiguous(key("round", round_fingerprints(prompt.messages).back()), thought);
    }
    if (has_own_id() && carries_across_messages()) {
      const Memory ending = ending_of(thought, max_carried_tokens);
      put(key("latest"), ending);
      put(key("latest", instructions_of(prompt.messages)), ending);
    }
  }
  if (transcript.calls.empty() && carries_across_messages()) {
    put_unless_ambiguous(
        key("answer", fingerprint(prompt.messages, transcript.answer)),
        ending_of({transcript.thought, transcript.thought_tokens}, max_carried_tokens));
  }
}

// One key may serve many people. If two of their conversations read the same, neither gets a
// thought back, since it could be the other's.
void Session::put_unless_ambiguous(const CacheKey& place, Memory thought) {
  const SharedMemory other = find(place);
  put(place, other && other->text != thought.text ? Memory() : std::move(thought));
}

void Session::extend_history(const Prompt& prompt, Message reply) {
  std::vector<Message> fresh;
  for (const Message& message : prompt.messages) {
    if (!message.from_history) fresh.push_back(message);
  }
  const std::size_t trimmed_messages = kept_messages_ - (prompt.messages.size() - fresh.size());
  fresh.push_back(std::move(reply));

  // From what is kept now, since another turn of the session may have ended meanwhile.
  for (bool is_done = false; !is_done;) {
    const SharedMemory base = find(key("history"));
    std::vector<Message> kept = base ? read_history(base->text) : std::vector<Message>();
    drop_oldest(kept, trimmed_messages);
    const Sessions::Change extended{key("history"),
                                    std::make_shared<const Memory>(write_history(
                                        join_history(std::move(kept), fresh), max_history_bytes)),
                                    now_unix_ms_ + settings_.expire_after.count()};
    is_done = sessions_.extend_history(extended, base, write_history(fresh, max_history_bytes),
                                       now_unix_ms_);
  }
}

bool trim_recalled(Prompt& prompt) {
  bool had_thoughts = false;
  for (Message& message : prompt.messages) {
    had_thoughts = std::exchange(message.recalled, {}).given() || had_thoughts;
  }
  if (had_thoughts) return true;
  return drop_oldest(prompt.messages, (count_from_history(prompt) + 1) / 2);
}

}  // namespace tazuna
