#include "core/session/consents.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "base/chat/ledger.hpp"
#include "base/chat/transcript.hpp"
#include "base/util/digest.hpp"
#include "base/util/text.hpp"
#include "base/wire/json_writer.hpp"

namespace tazuna {
namespace {

// This name and the JSON below are stored, so they stay.
CacheKey key_for(const UsersWords& words, std::string_view turn_id) {
  return {std::string(words.user),
          fmt::format("consent::{}:{}", turn_id, hex(sha256(words.prose)))};
}

// By its end, with no blanks, since clients trim an answer and change its line ends.
CacheKey offer_key(std::string_view user, std::string_view answer) {
  constexpr std::size_t compared_bytes = 1024;
  std::string end(utf8_tail(trim_end(answer), 4 * compared_bytes));
  std::erase_if(end, [](char c) { return whitespace.contains(c); });
  return {std::string(user), "offer::" + hex(sha256(utf8_tail(end, compared_bytes)))};
}

std::string write_consent(const Consent& consent) {
  JsonArray switched;
  for (const ToolClass it : consent.switched) switched.raw(json_string(tool_class_names.of(it)));
  return JsonObject()
      .raw("intent", to_json(consent.intent))
      .raw("switched", switched.close())
      .close();
}

Consent read_consent(const std::string& text) {
  const Json json = Json::parse_or_absent(text);
  const Json intent = json["intent"];
  Consent consent{{task_names.find(intent["task"].text()).value_or(TaskType::chat),
                   intent["web"].boolean() == true,
                   intent_source_names.find(intent["by"].text()).value_or(IntentSource::rules),
                   web_source_names.find(intent["web_by"].text()).value_or(WebSource::rules),
                   intent["may_want_web"].boolean() == true,
                   intent["may_need_thought"].boolean() == true}};
  for (const Json& name : json["switched"].children()) {
    if (const auto it = tool_class_names.find(name.text())) consent.switched.insert(*it);
  }
  return consent;
}

}  // namespace

std::optional<Consent> consent_of_loop(const Sessions& sessions, const UsersWords& words,
                                       const Prompt& prompt, std::int64_t now_unix_ms) {
  const auto newest_first = std::views::reverse(prompt.messages);
  const auto caller = std::ranges::find(newest_first, Role::assistant, &Message::role);
  if (caller == newest_first.end() || caller->calls.empty()) return std::nullopt;
  const SharedMemory kept =
      sessions.find(key_for(words, turn_of_call(caller->calls[0].id.text())), now_unix_ms);
  return kept ? std::optional(read_consent(kept->text)) : std::nullopt;
}

void keep_for_loop(Sessions& sessions, const UsersWords& words, std::string_view turn_id,
                   const Consent& consent, std::int64_t now_unix_ms) {
  sessions.put(key_for(words, turn_id), {write_consent(consent)},
               now_unix_ms + max_consent_age.count());
}

void keep_offer(Sessions& sessions, std::string_view user, std::string_view answer,
                std::int64_t now_unix_ms) {
  sessions.put(offer_key(user, answer), {"offered"}, now_unix_ms + max_consent_age.count());
}

bool was_offer(const Sessions& sessions, std::string_view user, std::string_view answer,
               std::int64_t now_unix_ms) {
  return sessions.find(offer_key(user, answer), now_unix_ms) != nullptr;
}

std::optional<Intent> Verdicts::find(const UsersWords& words, std::int64_t now_unix_ms) const {
  const auto* item = cache_.find(key_for(words, ""), now_unix_ms);
  return item ? std::optional(item->value) : std::nullopt;
}

void Verdicts::keep(const UsersWords& words, const Intent& verdict, std::int64_t now_unix_ms) {
  cache_.put(key_for(words, ""), {verdict, 0, now_unix_ms + max_consent_age.count()});
}

}  // namespace tazuna
