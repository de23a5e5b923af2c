#include "formats/engine/ollama/probe.hpp"

#include <fmt/core.h>

#include "base/util/text.hpp"
#include "formats/engine/ollama/body.hpp"

namespace tazuna::ollama {
namespace {

// `render_with` renders a question and then this final message.
PrefillForm find_prefill_form(const ReasoningFormat& format,
                              const std::function<std::string(std::string_view)>& render_with) {
  const LegOrder leg{.goal = Goal::answer, .thought = std::string(probe_word::thought)};
  const std::string prompt = render_with(prefill(PrefillForm::fields_and_blank, leg, format));
  if (format.ends_in_closed_thought(prompt, leg.thought)) {
    // Renderers that trim the content have parsers that need some, or they take the answer for
    // thought.
    return prompt.ends_with("\n\n\n") ? PrefillForm::fields : PrefillForm::fields_and_blank;
  }
  // From 0.30, a model's own Jinja template is not given the thought's field.
  const std::string inlined = render_with(prefill(PrefillForm::inline_tags, leg, format));
  return format.ends_in_closed_thought(inlined, leg.thought) ? PrefillForm::inline_tags
                                                             : PrefillForm::none;
}

std::optional<Tokens> context_of_loaded(const Json& loaded, const std::string& upstream) {
  for (const Json& model : loaded.children()) {
    if (model["name"].text() == upstream || model["name"].text() == upstream + ":latest") {
      return token_count(model["context_length"]);
    }
  }
  return std::nullopt;
}

}  // namespace

ProbedCapabilities examine(ProbeCalls& calls, const std::string& upstream,
                           const ReasoningSettings& configured) {
  const Json shown = calls.json({"/api/show", JsonObject().text("model", upstream).close()});
  const bool may_think = shown["capabilities"].raw().contains(R"("thinking")");
  const auto body_for = [&](const Conversation& conversation, std::string_view final_message) {
    JsonObject body = base_body(upstream);
    body.raw("messages", ollama::messages_json(conversation.messages, final_message));
    add_think(body, conversation.arguments, may_think);
    if (conversation.declares_tool) body.raw("tools", probe_tools_json());
    return body;
  };
  const auto render = [&](const Conversation& conversation, std::string_view final_message = {}) {
    JsonObject body = body_for(conversation, final_message);
    return rendered_prompt(calls.json(render_call(body)));
  };
  const auto generate = [&](const Conversation& conversation) {
    JsonObject body = body_for(conversation, {});
    body.raw("options", fmt::format(R"({{"temperature":0,"num_predict":{}}})", sample_tokens));
    const ChunkFormat& chunks = ollama_adapter.chunks;
    return sample_in(events_in(calls.text({"/api/chat", body.close()}), chunks), chunks);
  };

  ProbedCapabilities found = examine_template(render, generate, configured);
  const ReasoningFormat& format = found.format;
  found.may_be_asked_to_think = may_think;
  // Its raw route shows no control token, and only a plain tag is sure to be none.
  found.continues_thought = found.continues_thought && format.close.starts_with("</");
  // Its parser drops what the model writes after the marker, so take the template's word for it.
  if (format.is_known()) found.blanks.after_open = format.blanks.after_open;
  found.form = find_prefill_form(format, [&](std::string_view final_message) {
    return render(one_question(format.thinking.on), final_message);
  });
  // Rendering has loaded the model.
  found.context_size = context_of_loaded(calls.json({"/api/ps"})["models"], upstream);
  return found;
}

}  // namespace tazuna::ollama
