#pragma once

#include <optional>
#include <vector>

#include "base/chat/guards.hpp"
#include "base/chat/ledger.hpp"
#include "base/chat/prompt.hpp"
#include "core/guard/objection.hpp"
#include "core/turn/answer.hpp"
#include "core/turn/client_output.hpp"

namespace tazuna {

// What a whole answer must pass before its held parts reach the client.
class OutputChecks {
 public:
  struct Verdict {
    Finish finish;
    std::optional<Objection> objection = {};
  };

  explicit OutputChecks(const Prompt& prompt);

  // Calls that were written as text become real ones, and what passes goes to `output`.
  Verdict check(const Guards& guards, Finish finish, Answer& answer, ClientOutput& output) const;
  // JSON, or another form that only a whole answer can be checked against.
  bool has_format() const { return has_format_; }
  // From then on, a call that only its client could object to passes.
  void stop_giving_advice() { gives_advice_ = false; }

 private:
  void take_calls_from_text(std::vector<TextCall> text_calls, Answer& answer) const;

  bool has_format_;
  Json schema_;
  std::optional<Constraint> constraint_;
  bool takes_one_call_;
  bool gives_advice_ = true;
};

// Those checks on copies of the turn's parts, so that another thread can run them.
struct AnswerCheck {
  const OutputChecks& checks;
  const Guards& guards;
  Answer answer;
  ClientOutput output;
  OutputChecks::Verdict verdict;

  void run() { verdict = checks.check(guards, verdict.finish, answer, output); }
};

}  // namespace tazuna
