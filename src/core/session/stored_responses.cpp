#include "core/session/stored_responses.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "base/chat/batch.hpp"
#include "base/util/by_name.hpp"
#include "base/util/text.hpp"
#include "core/session/history.hpp"
#include "formats/dialect/reading.hpp"

namespace tazuna {
namespace {

// A short request could name one large response many times.
constexpr std::size_t max_stored_bytes_per_prompt = 4 * max_history_bytes;

Error not_stored(std::string field, std::string_view id) {
  return invalid_field(
      std::move(field),
      fmt::format("{} was not found. It may have expired, or not have been stored; "
                  "send the whole input instead",
                  in_quotes(id)));
}

// An item's id is KIND_TURN_NUMBER.
struct ItemId {
  explicit ItemId(std::string_view id) {
    static const Pattern form(R"(\A[a-z]+_\w+_\d+\z)");
    if (!form.found_in(id)) return;
    kind = id.substr(0, id.find('_'));
    turn = Span{id.find('_') + 1, id.rfind('_')}.of(id);
    number = static_cast<std::size_t>(parse_integer(id.substr(id.rfind('_') + 1)).value_or(0));
  }

  std::string_view kind;
  std::string_view turn;
  std::size_t number = 0;
};

}  // namespace

bool StoredResponses::are_named_by(const Request& request) {
  return !request.previous_response.empty() ||
         std::ranges::any_of(request.messages,
                             [](const Message& it) { return !it.references.empty(); });
}

// These names are stored, so they stay.
CacheKey StoredResponses::key(std::string_view part, std::string_view turn_id) const {
  return {user_, fmt::format("response-{}::{}", part, turn_id)};
}

std::optional<std::vector<Message>> StoredResponses::read(std::string_view part,
                                                          std::string_view turn_id,
                                                          Prompt& prompt) const {
  const SharedMemory memory = sessions_.find(key(part, turn_id), now_unix_ms_);
  if (!memory) return std::nullopt;
  prompt.stored_bytes += memory->text.size();
  std::vector<Message> messages = read_history(memory->text);
  // One with too many parts or calls in a message cannot be read back.
  if (messages.empty() && memory->text != "[]") return std::nullopt;
  return messages;
}

std::optional<Error> StoredResponses::resolve_references(Message& message, Prompt& prompt) const {
  ByName<Message> outputs;
  std::set<std::string_view> with_text;  // A response can split its text over several items.
  const std::vector<std::string> references = std::exchange(message.references, {});
  for (const std::string& reference : references) {
    const ItemId id(reference);
    if (!outputs.contains(id.turn)) {
      auto output = read("output", id.turn, prompt);
      if (!output || output->empty()) return not_stored("input", reference);
      outputs.emplace(id.turn, std::move(output->front()));
    }
    const Message& output = outputs.find(id.turn)->second;
    if (id.kind == "msg" && with_text.insert(id.turn).second) {
      std::ranges::copy(output.parts, std::back_inserter(message.parts));
    } else if (id.kind != "msg" && id.kind != "rs") {
      if (id.number >= output.calls.size()) return not_stored("input", reference);
      message.calls.push_back(output.calls[id.number]);
      prompt.stored_bytes += message.calls.back().arguments.raw().size();
    }
    if (prompt.stored_bytes > max_stored_bytes_per_prompt) {
      return invalid_field("input", fmt::format("refers to over {} MiB of items; send fewer",
                                                max_stored_bytes_per_prompt >> 20));
    }
  }
  return std::nullopt;
}

std::optional<Error> StoredResponses::add_to(Prompt& prompt) const {
  for (Message& message : prompt.messages) {
    if (auto error = resolve_references(message, prompt)) return error;
  }
  if (prompt.previous_response.empty()) return std::nullopt;
  const std::string_view turn_id = turn_of_response(prompt.previous_response);
  auto earlier = read("input", turn_id, prompt);
  const auto output = read("output", turn_id, prompt);
  if (!earlier || !output) return not_stored("previous_response_id", prompt.previous_response);
  std::ranges::copy(*output, std::back_inserter(*earlier));
  prompt.messages.insert(prompt.messages.begin() + (prompt.has_instructions ? 1 : 0),
                         earlier->begin(), earlier->end());
  return std::nullopt;
}

// Each response has its whole conversation, so that it outlives those before it.
void StoredResponses::keep(const Prompt& prompt, std::string_view turn_id,
                           const Transcript& transcript, std::string reply, Duration lifetime) {
  const std::vector<Message> input(prompt.messages.begin() + (prompt.has_instructions ? 1 : 0),
                                   prompt.messages.end());
  const std::int64_t expires_unix_ms = now_unix_ms_ + lifetime.count();
  const std::string text = write_history(input, SIZE_MAX);
  // A later request that names it is then told so, where a shortened one would mislead it.
  if (text.size() <= max_history_bytes && input.size() <= max_messages)
    sessions_.put(key("input", turn_id), {text}, expires_unix_ms);
  sessions_.put(key("output", turn_id),
                {write_history({message_of(turn_id, transcript)}, SIZE_MAX)}, expires_unix_ms);
  sessions_.put(key("reply", turn_id), {std::move(reply)}, expires_unix_ms);
}

SharedMemory StoredResponses::reply(std::string_view id) const {
  SharedMemory kept = sessions_.find(key("reply", turn_of_response(id)), now_unix_ms_);
  return kept && !kept->text.empty() ? kept : nullptr;
}

// Each part becomes empty, since other gateways hear of a memory that changes, not of one that
// goes.
void StoredResponses::erase(std::string_view id, Duration lifetime) {
  for (const char* part : {"input", "output", "reply"}) {
    sessions_.put(key(part, turn_of_response(id)), {}, now_unix_ms_ + lifetime.count());
  }
}

}  // namespace tazuna
