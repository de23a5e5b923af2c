#include "base/chat/fields.hpp"

#include <array>

#include "base/util/text.hpp"
#include "base/wire/pattern.hpp"

namespace tazuna {
namespace {

// clang-format off
constexpr auto read_fields = std::to_array<std::string_view>({
    "model", "messages", "stream", "stream_options", "n", "stop",
    "tools", "tool_choice", "parallel_tool_calls", "max_tokens", "max_completion_tokens",
    "reasoning_effort", "thinking_token_budget", "chat_template_kwargs", "prompt_cache_key",
    "logprobs", "top_logprobs", "logit_bias", "continue_final_message", "add_generation_prompt"});

constexpr auto sampling_fields = std::to_array<std::string_view>({
    "temperature", "top_p", "top_k", "min_p", "typical_p", "seed", "presence_penalty",
    "frequency_penalty", "repetition_penalty", "repeat_penalty", "repeat_last_n",
    "top_n_sigma", "mirostat", "mirostat_tau", "mirostat_eta", "dynatemp_range",
    "dynatemp_exponent", "xtc_probability", "xtc_threshold", "dry_multiplier", "dry_base",
    "dry_allowed_length", "dry_penalty_last_n"});

constexpr auto format_fields = std::to_array<std::string_view>({
    "response_format", "structured_outputs", "guided_json", "guided_regex", "guided_choice",
    "guided_grammar", "grammar", "json_schema", "regex", "ebnf", "structural_tag"});

constexpr auto forbidden_fields = std::to_array<std::string_view>({
    // Code or a template of the client's own.
    "chat_template", "template", "raw", "logits_processors", "custom_logit_processor",
    "custom_params", "vllm_xargs", "mm_processor_kwargs", "media_io_kwargs",
    // Another prompt, or other tools, than the ones that were checked.
    "prompt", "prompt_embeds", "input_ids", "kv_transfer_params", "ec_transfer_params",
    "add_special_tokens", "documents", "functions", "function_call", "generation_prompt",
    // A better place in the queue, or another user's cache.
    "priority", "request_id", "rid", "session_id", "cache_salt", "id_slot", "data_parallel_rank",
    "routed_dp_rank",
    // More tokens or memory than the plan gives.
    "n_predict", "n_cmpl", "best_of", "use_beam_search",
    "thinking", "think", "enable_thinking", "reasoning", "thinking_budget_tokens",
    "reasoning_budget_tokens", "reasoning_budget_message", "truncate_prompt_tokens", "lora",
    "lora_path", "options", "keep_alive",
    // Ways to read a hidden thought, or to change the stream that the gateway counts.
    "echo", "prompt_logprobs", "n_probs", "return_prompt_text",
    "return_token_ids", "return_tokens", "verbose", "_debug_render_only", "reasoning_format",
    "include_reasoning", "separate_reasoning", "stream_reasoning", "skip_special_tokens",
    "timings_per_token", "response_fields"});

constexpr auto template_arguments = std::to_array<std::string_view>({
    "chat_template", "messages", "conversation", "tools", "documents", "tokenize",
    "add_generation_prompt", "continue_final_message", "bos_token", "eos_token",
    "fallback_strategy"});  // With this, Hy3's template leaves out the generation prompt.
// clang-format on

}  // namespace

FieldUse use_of_field(std::string_view name) {
  if (contains(format_fields, name)) return FieldUse::format;
  if (contains(read_fields, name)) return FieldUse::read;
  if (contains(sampling_fields, name)) return FieldUse::sampling;
  return contains(forbidden_fields, name) ? FieldUse::forbidden : FieldUse::unknown;
}

std::vector<std::string> sampling_field_names() {
  return {sampling_fields.begin(), sampling_fields.end()};
}

bool escapes_through_template(const Json& argument) {
  // Templates declare tools under names of their own, such as xml_tools and builtin_tools. A
  // boolean such as tools_in_user_message declares none.
  static const Pattern names_tools("(?i)tools|functions|tool_(?:list|def|spec|schema|desc|instr)");
  return contains(template_arguments, argument.key()) ||
         (names_tools.found_in(argument.key()) && !argument.is(Json::Kind::boolean));
}

}  // namespace tazuna
