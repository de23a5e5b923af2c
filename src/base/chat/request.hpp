#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/chat/client_quirks.hpp"
#include "base/chat/effort.hpp"
#include "base/chat/priority.hpp"
#include "base/chat/tool_class.hpp"
#include "base/chat/units.hpp"
#include "base/wire/json.hpp"

namespace tazuna {

enum class Role : std::uint8_t { system, user, assistant, tool };

std::string_view name_of(Role role);

struct Part {
  enum class Kind : std::uint8_t {
    text,
    image,
    video,
    audio,
    audio_data,   // base64 with no URL around it
    unsupported,  // only while a request is being read
  };
  Kind kind = Kind::text;
  Json value;        // the text, the URL or the data
  Json detail = {};  // of an image; the format of audio data
};

std::string_view name_of(Part::Kind kind);

// A tool call that an earlier message made.
struct PastCall {
  Json id;
  Json name;
  Json arguments;
};

struct Message {
  Role role = Role::user;
  std::vector<Part> parts = {};
  Json thought = {};
  std::vector<PastCall> calls = {};
  Json call_id = {};  // the call that a tool's message answers
  Json author = {};
  std::vector<std::string> references = {};  // items of stored responses that are part of it

  // What a session added. `recalled` is an assistant message's own thought; on a user's message it
  // is the thought before, which stays apart from the user's words until the prompt is written.
  Json recalled = {};
  bool from_history = false;  // it is from the kept history, not from this request

  std::string text() const;
  // Adds to its first text, since some templates refuse two messages of one role in a row.
  void surround_text(std::string_view before, std::string_view after);
};

struct Tool {
  Json name;
  Json declaration;  // as OpenAI's chat format spells it
};

struct ToolChoice {
  enum class Kind : std::uint8_t { automatic, none, required, named };
  Kind kind = Kind::automatic;
  std::string name = {};
};

// How much the client would like the model to think. Policy can only lower its plan for it.
struct ThinkingWish {
  bool declined = false;
  bool wanted = false;
  bool hidden = false;
  std::optional<Effort> effort = {};
  std::optional<Tokens> ceiling = {};
};

enum class Route : std::uint8_t { chat, completions, embeddings, rerank, tokenize, batches };
inline constexpr EnumNames<Route, 6> route_names = {
    {"chat", "completions", "embeddings", "rerank", "tokenize", "batches"}};

// A form for the answer other than JSON, under vLLM's name for it: regex, choice or grammar.
struct Constraint {
  std::string kind;
  Json value;
};

// The parts of a request that neither policy nor a session changes.
struct RequestFields {
  Json body;
  Route route = Route::chat;
  const ClientQuirks* client = &no_quirks;
  std::string model;
  std::string prefill;          // how the answer must begin
  Json completion_prompt;       // on the completions route: a text, or token ids
  bool echoes = false;          // there, the reply repeats the prompt
  std::vector<Json> inputs;     // for embeddings, rerank and tokenize: members for the engine
  bool only_counts = false;     // it asks for the prompt's size, and for no answer
  bool wants_ids = false;       // and for its token ids, which no estimate gives
  bool merges_system = false;   // its dialect has system messages where templates allow none
  bool drops_call_ids = false;  // its dialect's clients send calls back without them
  std::vector<std::string> hosted_tools;  // for the server to run, so always withheld
  ToolChoice tool_choice;
  Json parallel_tool_calls;
  Json response_format;
  std::optional<Constraint> constraint;
  std::optional<Tokens> top_logprobs;  // given if it wants logprobs at all
  Json logit_bias;
  std::vector<std::string> stop;
  std::optional<Tokens> answer_limit;
  ThinkingWish thinking;
  std::optional<Priority> priority;
  ToolClasses switched;  // on, by the header X-Tazuna-Tools
  std::string cache_key;
  bool stream = false;
  bool stream_usage = false;
  int choice = 0;  // which of its reply's choices this turn writes
  int turns_in_reply = 1;
  std::size_t other_prompts_bytes = 0;  // of body_bytes(), which other turns of the reply count

  // Of the Responses API.
  std::string previous_response;
  bool has_instructions = false;  // as the first message, which no later response inherits
  std::optional<bool> store;      // whether to keep the response. Not given on other routes
  bool background = false;        // its client will fetch it later

  // Members of the body, each under its key().
  std::vector<Json> sampling;
  std::vector<Json> template_options;
  std::vector<Json> extra_fields;  // reach only an engine that lists them in pass_fields
  std::vector<std::string> dropped;

  // The memory that the body holds: its text or, if larger, its index.
  std::size_t body_bytes() const { return std::max(body.raw().size(), body.index_bytes()); }
  bool wants_json() const;
  Json answer_schema() const;
  bool has_output_format() const { return wants_json() || constraint; }
  bool is_autocomplete() const;
  // The engine's reply is passed on as one document, and not read token by token.
  bool wants_document() const {
    return route == Route::embeddings || route == Route::rerank || echoes;
  }
};

// What a client asked for, in no dialect. Text stays in slices of the body that it came in. Once
// it has been read it never changes: policy and the session work on a Prompt.
struct Request : RequestFields {
  std::vector<Message> messages;  // on the chat route only
  std::vector<Tool> tools;
  std::vector<Json> completion_prompts;
  int choices_per_prompt = 1;

  // Each choice is a turn of its own.
  int choices() const;
  Request for_choice(int index) const;
  // About as much as all those turns hold together.
  std::size_t bytes_of_choices() const;

 private:
  // The part of body_bytes() that a list of prompts takes, less the prompt of this choice.
  std::size_t bytes_of_other_prompts(int index) const;
};

}  // namespace tazuna
