#pragma once

#include <memory>
#include <string>

#include "formats/dialect/dialect.hpp"

// The routes that have no conversation: raw completions, embeddings, reranking and tokenizing.

namespace tazuna {

Result<Request> parse_completion(std::string body);
Result<Request> parse_embedding(std::string body);
Result<Request> parse_rerank(std::string body);
// These two need no model, where the user has only one.
Result<Request> parse_tokenize(std::string body);
Result<Request> parse_detokenize(std::string body);

// Writers for the routes whose output is the engine's whole document.
std::unique_ptr<ReplyWriter> document_writer(const ReplyHead& head);
std::unique_ptr<ReplyWriter> embedding_writer(const ReplyHead& head);
std::unique_ptr<ReplyWriter> rerank_writer(const ReplyHead& head);

}  // namespace tazuna
