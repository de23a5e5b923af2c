#include "formats/engine/llama_cpp/probe.hpp"

#include "base/util/text.hpp"
#include "formats/engine/chat_body.hpp"
#include "formats/reasoning/markers.hpp"

namespace tazuna::llama_cpp {

void add_continuation(JsonObject& body, bool in_thought) {
  body.boolean("add_generation_prompt", false)
      .text("continue_final_message", in_thought ? "reasoning_content" : "content");
}

ProbedCapabilities examine(ProbeCalls& calls, const std::string& upstream,
                           const ReasoningSettings& configured) {
  const auto body_for = [&](const Conversation& conversation) {
    JsonObject body = rendering_body(conversation);
    body.text("model", upstream).text("reasoning_format", "deepseek");
    return body;
  };
  const auto render_until = [&](const Conversation& conversation, bool in_thought) {
    JsonObject body = body_for(conversation);
    if (conversation.ends_in_answer()) add_continuation(body, in_thought);
    return std::string(calls.json({"/apply-template", body.close()})["prompt"].text());
  };
  const auto generate = [&](const Conversation& conversation) {
    JsonObject body = body_for(conversation);
    add_sample_options(body);
    const ChunkFormat& chunks = llama_cpp_adapter.chunks;
    return sample_in(events_in(calls.text({"/v1/chat/completions", body.close()}), chunks), chunks);
  };
  const Render render = [&](const Conversation& it) { return render_until(it, false); };
  const auto before_thought = [&](const ReasoningFormat& format) {
    const std::string prompt = render_until(answered_question(format.thinking.on), true);
    return std::string(without_suffix(prompt, probe_word::thought));
  };
  ProbedCapabilities found = examine_template(render, generate, configured);
  // For MiniMax M3 it adds its own opening marker to the one that the switch makes the template
  // write. That model thinks unasked.
  const std::string opened = before_thought(found.format);
  if (!configured.on &&
      found.format.is_opened_by(without_suffix(trim_end(opened), found.format.open))) {
    ReasoningSettings unswitched = configured;
    unswitched.on.emplace();
    found = examine_template(render, generate, unswitched);
  }

  // It writes a final message's markers itself, if it knows them. Each prompt must stop right where
  // the message does.
  const Conversation answered = answered_question(found.format.thinking.on);
  const std::string in_answer = render_until(answered, false);
  const std::string in_thought = render_until(answered, true);
  found.continues_answer = in_answer.ends_with(probe_word::answer);
  found.continues_thought = in_thought.ends_with(probe_word::thought);
  const auto close = text_between(in_answer, probe_word::thought, probe_word::answer);
  if (found.continues_thought) {
    found.blanks.after_open = trailing_blanks(before_thought(found.format));
    found.drops_open =
        found.format.template_opens && !found.format.is_opened_by(before_thought(found.format));
  }
  if (found.continues_answer && close) {
    found.form = PrefillForm::fields;
    found.blanks.before_close = leading_blanks(*close);
    found.blanks.after_close = trailing_blanks(*close);
  } else if (found.continues_answer && found.format.is_known()) {
    found.form = PrefillForm::inline_tags;
    found.continues_thought = true;
  }
  // A router gives a model's context only once it is loaded, which rendering has seen to.
  const Json properties = calls.json({"/props?autoload=false&model=" + percent_encode(upstream)});
  found.context_size = token_count(properties["default_generation_settings"]["n_ctx"]);
  return found;
}

}  // namespace tazuna::llama_cpp
