#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/chat/effort.hpp"
#include "base/chat/error.hpp"
#include "base/chat/transcript.hpp"
#include "base/chat/units.hpp"

// What a turn and an engine's adapter say to each other.

namespace tazuna {

// What an engine can do for one request.
struct LegCapabilities {
  bool continues_thought = false;  // can go on from an open thought
  bool closes_thought = false;     // can answer after a thought that it is given
  bool continues_answer = false;
  bool trims_thought = false;  // its parser drops the blanks at the end of one
  std::optional<Tokens> context_size = {};
  bool opens_thought = false;  // its template does, so the model cannot leave the tag out
  // The blanks after the opening tag that it does not report: its template's, or its parser's.
  std::string unreported_lead = {};
  bool closes_cleanly = false;   // lately the model has not thought on after a close
  bool thinks_when_off = false;  // no switch keeps the model from it
  bool forbids_thought = false;  // its grammar for this request binds from the first token
};

// The most of a second thought that is discarded in a turn that has no ceiling to hold it to.
inline constexpr Tokens max_second_thought_tokens = 16'384;

enum class Goal : std::uint8_t {
  start,
  continue_thought,   // from the open thought, which may be only its opening tag
  answer,             // from the closed thought, and from the answer so far if there is one
  answer_from_notes,  // ask again with thinking off, the thought attached to the last message
};

// The order for one leg.
struct LegOrder {
  Goal goal = Goal::start;
  bool thinks = false;
  std::string thought = {};  // as the prompt should have it: perhaps shortened, or wrapped up
  std::string answer = {};   // without the client's prefill
  std::optional<Tokens> max_tokens = {};  // never tighter than the turn's own limits
  bool redo = false;                      // the leg before ended well, yet gave nothing usable
  // The answer so far is the client's, so the model may yet open a thought.
  bool answer_is_prefill_only = false;
  std::string correction = {};    // of rejected output, where there is no thought to add it to
  std::string thought_lead = {};  // the blank lines before each, as in Transcript
  std::string answer_lead = {};
  // How much the model may think, unseen, if it begins another thought when it should answer.
  Tokens second_thought_limit = max_second_thought_tokens;
  std::optional<Effort> effort = {};
  bool has_empty_thought = false;  // closed, so that the model answers at once

  // Whether the prompt is to have a thought's markers.
  bool has_thought() const {
    return goal == Goal::continue_thought || has_empty_thought || !thought.empty() ||
           !thought_lead.empty();
  }
};

// What an engine counted for one call that generates.
struct CallUsage {
  std::optional<Tokens> prompt_tokens = {};
  std::optional<Tokens> cached_tokens = {};  // of those
  Tokens generated_tokens = 0;
};

// What an engine's tokenizer made of a request that asks for no answer.
struct Counted {
  Tokens tokens = 0;
  std::string document = {};  // the reply of /tokenize or /detokenize, if that was asked for
};

// What a leg newly produced. A tool call's tokens come without text, since calls are held.
struct Delta {
  std::string thought = {};
  std::string answer = {};
  bool calling = false;
  Tokens thought_tokens = 0;
  Tokens answer_tokens = 0;
  Tokens markup_tokens = 0;
  std::vector<Logprob> logprobs = {};  // of all tokens since the last delta
  bool follows_close = false;          // a closing marker that the engine's parser dropped

  Tokens tokens() const { return thought_tokens + answer_tokens + markup_tokens; }
};

// Why a leg failed. Only a failure of the engine's own may take it out of use for others.
enum class FailureCause : std::uint8_t {
  engine,    // it cannot be reached, broke the connection, or says that it has crashed
  unknown,   // it is there and gave an error, which this one request may have caused
  overload,  // it has no room, is asleep or is loading
};

// How the engine's side of a leg ended.
struct Ending {
  enum class Kind : std::uint8_t {
    finished,         // the model chose to stop
    engine_limit,     // cut by a limit of the engine's own
    max_tokens,       // cut by the leg's own max_tokens
    filtered,         // by the engine's own content filter
    repetition,       // the engine stopped a model that repeated itself
    too_long,         // the prompt does not fit the context
    context_trimmed,  // it did not fit, and has since lost some of what a session added
    unsupported,      // this kind of engine cannot do what the request asks
    overthought,      // told to answer, the model thought on past the leg's second_thought_limit
    unreadable,       // the model wrote more calls than a turn takes, or what no parser reads
    refused,          // the engine calls the request invalid
    failed,
  };
  Kind kind = Kind::failed;
  Error error = {};
  std::vector<ToolCall> calls = {};
  // What the engine's final count adds to the deltas. Negative where they were estimated high.
  Tokens thought_tokens = 0;
  Tokens markup_tokens = 0;
  Tokens discarded_tokens = 0;  // of a second thought, when an answer was asked for
  std::string document = {};
  bool ran_alone = true;  // no other leg was on the engine meanwhile
  FailureCause cause = FailureCause::engine;

  static Ending failure(Error error, FailureCause cause = FailureCause::engine) {
    return {.kind = Kind::failed, .error = std::move(error), .cause = cause};
  }
};

}  // namespace tazuna
