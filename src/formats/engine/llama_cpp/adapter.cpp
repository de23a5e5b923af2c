// llama.cpp continues a final assistant message natively, in either phase.

#include <algorithm>
#include <utility>

#include "base/util/text.hpp"
#include "formats/engine/chat_body.hpp"
#include "formats/engine/chat_leg.hpp"
#include "formats/engine/engine_error.hpp"
#include "formats/engine/llama_cpp/probe.hpp"

namespace tazuna {
namespace {

// With `timings_per_token`, each chunk has the counts that otherwise come only at the end.
Chunk read_llama_chunk(const Json& event) {
  Chunk chunk = read_openai_chunk(event);
  if (const Json timings = event["timings"]; timings.given() && !event["usage"].given()) {
    chunk.cached_tokens = token_count(timings["cache_n"]);
    chunk.prompt_tokens =
        token_count(timings["prompt_n"]).value_or(0) + chunk.cached_tokens.value_or(0);
    chunk.generated_tokens = token_count(timings["predicted_n"]);
  }
  return chunk;
}

// It gives a 500 for some of the client's mistakes, and for output that its parsers cannot read.
Blame llama_blame(std::string_view message) {
  if (says(message, {"failed to parse input", "does not match the expected"})) return Blame::model;
  // A router says so with a 400.
  if (message.starts_with("model ") && message.ends_with(" not found")) return Blame::upstream_name;
  // Its slots share one context, and all of them have failed.
  if (begins_with(message, {"context size has been exceeded"})) return Blame::engine;
  const bool is_mistake =
      says(message, {"input is not supported", "jinja exception", "failed to parse messages",
                     "failed to parse tool", "failed to load image", "invalid json schema",
                     "too large to process"});
  return is_mistake ? Blame::request : Blame::by_status;
}

class LlamaLeg final : public ChatLeg {
 public:
  using ChatLeg::ChatLeg;

 private:
  HttpCall write_call() override {
    const bool in_thought = leg().goal == Goal::continue_thought;
    // Given an empty final message, llama.cpp leaves the assistant's turn out of the prompt.
    const bool prefills = in_thought || prefills_answer();
    const Prefill prefill = prefills ? write_prefill() : Prefill();

    JsonObject body = generation_body(context());
    body.raw("messages",
             messages_json(prompt_messages(context(), leg()),
                           prefills ? prefill_in_fields(prefill.thought, prefill.content) : ""))
        .text("reasoning_format", "deepseek")  // whatever the server's flag says
        .boolean("timings_per_token", true);
    add_template_arguments(body, context(), leg());
    if (prefills) llama_cpp::add_continuation(body, prefill.ends_in_thought);
    add_forced_tools(body);
    if (prompt().lost_all_tools) body.text("tool_choice", "none");
    add_format(body);
    add_constraint(body, context());
    add_logprobs(body, prompt());
    add_max_tokens(body);
    return generate("/v1/chat/completions", body, expectation());
  }

  Expectation expectation() {
    const ProbedCapabilities& probed = context().probed;
    Expectation expected = usual_expectation();
    const bool in_thought = leg().goal == Goal::continue_thought;
    const bool starts_in_thought =
        leg().goal == Goal::start && leg().thinks && format().template_opens;
    if (probed.thinks && !probed.labels_thought && (in_thought || starts_in_thought)) {
      expected.start = Expectation::Start::open_thought;
    } else if (in_thought && leg().thought.empty()) {
      // Its parser takes a thought of only blanks for none, and so reports them as new.
      expected.thought_overlap = without_prefix(leg().thought_lead, probed.blanks.after_open);
    } else if (leg().goal == Goal::start && !leg().thinks) {
      // Its parser reads the end of the prompt too.
      expected.thought_overlap = format().thought_when_off;
    }
    return expected;
  }

  // The two fields of a final message, and which of them the model goes on from.
  struct Prefill {
    std::string thought;
    std::string content;
    bool ends_in_thought = false;
  };

  // The leg's text, less the markers and blanks that llama.cpp will write itself.
  Prefill write_prefill() {
    const ProbedCapabilities& probed = context().probed;
    if (probed.form == PrefillForm::inline_tags) {
      const std::string_view prompt_end =
          leg().thinks && format().template_opens ? format().open : std::string_view();
      return {"", text_after_prompt(prompt_end, leg(), format(), possible_reply())};
    }
    const std::string closed = closed_thought_text(leg(), format().blanks);
    const std::string answer = answer_text(leg(), format(), possible_reply());
    Prefill in_fields{std::string(without_suffix(without_prefix(closed, probed.blanks.after_open),
                                                 probed.blanks.before_close)),
                      std::string(without_prefix(answer, probed.blanks.after_close))};
    // Its own close may lack the answer's opening, or have it where a call must stay possible. Its
    // parser reads a close inside the thought's field just as well.
    const bool needs_own_close =
        probed.form == PrefillForm::fields &&
        (!format().answer_open.empty() || leg().has_empty_thought || probed.drops_open);
    if (leg().goal == Goal::answer && !needs_own_close) return in_fields;
    const std::string text = text_after_open(leg(), format(), possible_reply());
    if (probed.drops_open) return {format().open + text, "", true};
    const std::string_view thought = without_prefix(text, probed.blanks.after_open);
    // The content is not rendered here. It only keeps the message from being empty.
    return {std::string(thought), thought.empty() ? " " : "", true};
  }

  // llama.cpp takes a named choice as "auto", but obeys "required".
  void add_forced_tools(JsonObject& body) const {
    if (prompt().tool_choice.kind != ToolChoice::Kind::named) {
      add_tools(body, context());
      return;
    }
    const Tool& tool = *std::ranges::find(prompt().tools, prompt().tool_choice.name,
                                          [](const Tool& it) { return it.name.text(); });
    body.raw("tools", JsonArray().raw(declaration_json(tool, context())).close())
        .text("tool_choice", "required");
  }

  // It enforces json_object only if that comes with a schema.
  void add_format(JsonObject& body) const {
    const Json& format = prompt().response_format;
    if (format["type"].text() == "json_object" && !format["schema"].given()) {
      body.raw("response_format", R"({"type":"json_object","schema":{"type":"object"}})");
    } else {
      body.forward("response_format", format);
    }
  }
};

bool add_llama_constraint(JsonObject& body, const Constraint& form) {
  if (form.kind != "regex") body.text("grammar", grammar_of(form));
  return form.kind != "regex";
}

class LlamaCounting final : public Counting {
 public:
  LlamaCounting(const LegContext& context, const LegOrder& leg)
      : upstream_(context.upstream), context_size_(context.context_size) {
    JsonObject inputs;
    add_inputs(inputs, context.prompt);
    const Json asked = Json::parse_or_absent(inputs.close());
    if (context.prompt.route == Route::chat) {
      JsonObject body = rendering_body(context, leg);
      add_inputs(body, context.prompt);
      next_ = {"/apply-template", body.text("model", upstream_).close()};
    } else if (asked["tokens"].given()) {
      next_ = {"/detokenize",
               JsonObject().text("model", upstream_).forward("tokens", asked["tokens"]).close()};
    } else {
      tokenize(asked["prompt"], asked["add_special_tokens"].boolean() != false);
    }
  }

  std::optional<HttpCall> next_call() override { return std::exchange(next_, std::nullopt); }

  void on_reply(const HttpReply& reply) override {
    const Json body = Json::parse_or_absent(reply.body);
    set_ids(body["tokens"], {}, context_size_);
    set_text(body["content"]);
    if (body["prompt"].given() && !std::exchange(rendered_, true)) tokenize(body["prompt"], true);
  }

 private:
  void tokenize(const Json& text, bool adds_special) {
    JsonObject body;
    body.text("model", upstream_).forward("content", text).boolean("add_special", adds_special);
    next_ = {"/tokenize", body.close()};
  }

  std::string upstream_;
  std::optional<Tokens> context_size_;
  std::optional<HttpCall> next_;
  bool rendered_ = false;
};

class BusySlots final : public Counting {
 public:
  explicit BusySlots(std::string_view upstream)
      : next_({"/slots?model=" + percent_encode(upstream)}) {}

  std::optional<HttpCall> next_call() override { return std::exchange(next_, std::nullopt); }

  void on_reply(const HttpReply& reply) override {
    const Json slots = Json::parse_or_absent(reply.body);
    if (!slots.is(Json::Kind::array)) return;  // The server was started with --no-slots.
    counted = std::ranges::count_if(
        slots.children(), [](const Json& slot) { return slot["is_processing"].boolean() == true; });
  }

 private:
  std::optional<HttpCall> next_;
};

LegCapabilities llama_capabilities(const LegContext& context) {
  return {.continues_thought = context.probed.continues_thought,
          .closes_thought = context.probed.form != PrefillForm::none,
          .continues_answer = context.probed.continues_answer,
          .forbids_thought = context.prompt.constraint.has_value()};
}

constexpr Fixes llama_cpp_fixes = {
    .reasoning =
        "Start llama-server with --jinja and no --reasoning-budget, and give "
        "--chat-template-file if the model's own template has no thinking.",
    .continuation =
        "Use llama-server b9222 or newer, with --jinja, and let the gateway reach "
        "/apply-template.",
    .tools =
        "Start llama-server with --jinja. If it has that already, the template has no tools or no "
        "tool calls: give one that has both with --chat-template-file.",
    .context = "Raise llama-server's -c, or lower --parallel, which divides it.",
    .key = "Start llama-server with --api-key and --host 127.0.0.1.",
    .own_template = "Give llama-server a --chat-template-file"};

}  // namespace

const Adapter llama_cpp_adapter = {
    .kind = EngineKind::llama_cpp,
    .recognition = {.owner = "llamacpp"},
    .health = {.path = "/props",
               .needs_key = true,
               .slots_member = "total_slots",
               .model_member = "model_path",
               .role_member = "role",
               .model_query = "?autoload=false&model="},
    .identity_member = "meta",
    .default_slots = 4,
    .chunks = {read_llama_chunk},
    .blame = llama_blame,
    .examine = llama_cpp::examine,
    .capabilities = llama_capabilities,
    .leg = make_leg<LlamaLeg>,
    .count_prompt = make_counting<LlamaCounting>,
    .count_busy_slots = [](std::string_view upstream) -> std::unique_ptr<Counting> {
      return std::make_unique<BusySlots>(upstream);
    },
    .add_constraint = add_llama_constraint,
    .fixes = llama_cpp_fixes,
};

}  // namespace tazuna
