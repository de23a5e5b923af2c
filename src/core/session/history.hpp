#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/chat/request.hpp"
#include "base/chat/transcript.hpp"
#include "core/session/sessions.hpp"

// The messages that session.keep_history keeps. They are stored in OpenAI's chat format.

namespace tazuna {

std::vector<Message> read_history(const std::string& text);
// Leaves out the oldest exchanges if need be.
std::string write_history(std::vector<Message> messages, std::size_t max_bytes);

// A new system message replaces the kept one.
std::vector<Message> join_history(std::vector<Message> kept, std::vector<Message> fresh);

// What to store for a history that this gateway has extended, given what the store holds now.
std::string history_to_store(const std::string& stored, const Memory& own,
                             const HistoryAddition& addition);

// Drops about `count` messages, in whole exchanges so that no tool result loses its call. The
// system's messages and the latest exchange stay. Returns whether any went.
bool drop_oldest(std::vector<Message>& messages, std::size_t count);

// The assistant's message for an answered turn, without its thought.
Message message_of(std::string_view turn_id, const Transcript& transcript);

}  // namespace tazuna
