#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/chat/priority.hpp"
#include "base/chat/tool_class.hpp"
#include "base/chat/units.hpp"
#include "base/wire/json.hpp"
#include "formats/clients/known_clients.hpp"

namespace tazuna {

enum class Role : std::uint8_t { system, user, assistant, tool };

std::string_view name_of(Role role);

struct Part {
  enum class Kind : std::uint8_t { text, image };
  Kind kind = Kind::text;
  Json value;        // the text, or the image's URL
  Json detail = {};  // of an image

  // Claude Code's own notes, which stand beside what was typed.
  bool is_reminder() const;
};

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

  // What a session added. `recalled` is an assistant message's own thought; on a user's message it
  // is the thought before, which stays apart from the user's words until the prompt is written.
  Json recalled = {};
  bool from_history = false;  // it is from the kept history, not from this request

  std::string text() const;
  // Adds to its first text, since some templates refuse two messages of one role in a row.
  void surround_text(std::string_view before, std::string_view after);
  // If it is a tool's result in the form of a user's message, as Continue writes: the tool's name.
  std::optional<std::string_view> text_result_of() const;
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
  bool brief = false;
  bool hidden = false;
  std::optional<Tokens> ceiling;
};

enum class Route : std::uint8_t { chat, completions, embeddings, rerank };
inline constexpr EnumNames<Route, 4> route_names = {
    {"chat", "completions", "embeddings", "rerank"}};

// A form for the answer other than JSON, under vLLM's name for it: regex, choice or grammar.
struct Constraint {
  std::string kind;
  Json value;
};

// What a client asked for, in no dialect. Text stays in slices of the body that it came in.
struct Request {
  Json body;
  Route route = Route::chat;
  const Client* client = &known_clients().back();
  std::string model;
  std::vector<Message> messages;  // on the chat route only
  std::string prefill;            // how the answer must begin
  Json prompt;                    // on the completions route
  std::vector<Json> inputs;       // on the other two: the members of the body that go to the engine
  bool only_counts = false;       // it asks for the prompt's size
  bool merges_system = false;     // its dialect has system messages where templates allow none
  std::vector<Tool> tools;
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
  ToolClasses switched;  // by its header
  std::string cache_key;
  bool stream = false;
  bool stream_usage = false;

  // What policy added: a last line for the system message, and whether it took all tools away.
  std::string system_note;
  bool lost_all_tools = false;

  // Members of the body, each under its key().
  std::vector<Json> sampling;
  std::vector<Json> template_options;
  std::vector<Json> extra_fields;  // reach only an engine that lists them in pass_fields
  std::vector<std::string> dropped;

  bool wants_json() const;
  Json answer_schema() const;
  bool has_images() const;
  bool mentions(std::string_view text) const;
  bool has_output_format() const { return wants_json() || constraint; }
  bool is_tool_round() const;
  bool is_autocomplete() const;
  // Of its body or, if larger, of its index; and of the text that a session added.
  std::size_t bytes() const;
  // Of the prompt, less images and what was recalled.
  Tokens estimated_tokens() const;
};

}  // namespace tazuna
