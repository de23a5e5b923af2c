#include "core/session/history.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "formats/dialect/openai_request.hpp"
#include "formats/dialect/reading.hpp"
#include "formats/engine/chat_body.hpp"

namespace tazuna {
namespace {

bool is_system(const Message& message) {
  return message.role == Role::system;
}

}  // namespace

std::vector<Message> read_history(const std::string& text) {
  return openai::parse_messages(Json::parse_or_absent(text));
}

std::string write_history(std::vector<Message> messages, std::size_t max_bytes) {
  for (Message& message : messages) message.recalled = {};
  std::string text = messages_json(messages);
  while ((text.size() > max_bytes || messages.size() > max_messages) &&
         drop_oldest(messages, (messages.size() / 4) + 1)) {
    text = messages_json(messages);
  }
  return text;
}

std::vector<Message> join_history(std::vector<Message> kept, std::vector<Message> fresh) {
  std::vector<Message> joined;
  std::ranges::copy_if(fresh, std::back_inserter(joined), is_system);
  if (joined.empty()) std::ranges::copy_if(kept, std::back_inserter(joined), is_system);
  for (std::vector<Message>* part : {&kept, &fresh}) {
    std::erase_if(*part, is_system);
    std::ranges::move(*part, std::back_inserter(joined));
  }
  return joined;
}

std::string history_to_store(const std::string& stored, const Memory& own,
                             const HistoryAddition& addition) {
  const auto is_stored = [&](const SharedMemory& it) { return it && it->text == stored; };
  if (is_stored(addition.base) || is_stored(addition.maybe_saved)) return own.text;
  std::vector<Message> merged = read_history(stored);
  for (const std::string& exchange : addition.exchanges) {
    merged = join_history(std::move(merged), read_history(exchange));
  }
  return write_history(std::move(merged), max_history_bytes);
}

bool drop_oldest(std::vector<Message>& messages, std::size_t count) {
  const auto first = std::ranges::find_if_not(messages, is_system);
  auto end = first;
  for (auto it = first; it != messages.end() && std::cmp_less(end - first, count); ++it) {
    if (it->role == Role::user) end = it;
  }
  const bool any = end != first;
  messages.erase(first, end);
  return any;
}

Message message_of(std::string_view turn_id, const Transcript& transcript) {
  Message message{.role = Role::assistant,
                  .parts = {{Part::Kind::text, Json::of(transcript.answer)}}};
  for (const ToolCall& call : transcript.calls) {
    message.calls.push_back({Json::of(call_id(turn_id, message.calls.size())), Json::of(call.name),
                             Json::of(call.arguments)});
  }
  return message;
}

}  // namespace tazuna
