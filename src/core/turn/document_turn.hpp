#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "base/chat/prompt.hpp"
#include "core/turn/turn.hpp"

namespace tazuna {

// Embeddings and rerank. The engine replies with one document, so there is nothing to continue: a
// leg gives all of the reply, or is run again.
class DocumentTurn final : public Turn {
 public:
  DocumentTurn(Plan plan, const Prompt& prompt, Age age = Duration::zero);

  std::optional<LegOrder> begin_leg(const LegPlace& place) override;
  Output take_output(std::size_t max_bytes) override;
  std::size_t output_bytes() const override { return document_.size(); }
  Tally tally() const override;

 private:
  void take_delta(Delta /*delta*/) override {}
  void take_ending(Ending ending) override;

  std::string document_;
};

}  // namespace tazuna
