#pragma once

#include <memory>
#include <string>

#include "formats/engine/adapter.hpp"
#include "formats/engine/stream_reader.hpp"

// Legs on the routes that have no conversation.

namespace tazuna {

// Embeddings, reranking and a completion with echo, in OpenAI's format.
std::unique_ptr<LegScript> document_leg(const LegContext& context);

// A raw completion has no thought to protect, and only the engine can see a stop string that is a
// special token.
std::string stops_json(const Prompt& prompt);
// Raw text is all answer, but an editor would write a side request's thought into the file.
Expectation::Start completion_start(const Prompt& prompt, const LegOrder& leg);

}  // namespace tazuna
