#pragma once

#include <array>
#include <string_view>

namespace tazuna {

// What `tazuna client` prints for one client.
struct Recipe {
  std::string_view name;
  std::string_view where;
  bool is_shell;
  std::string_view text;  // a format string, whose values come quoted
};

inline constexpr auto recipes = std::to_array<Recipe>({
    {"continue", "Save this as ~/.continue/config.yaml, or add its model to yours.", false,
     R"(name: Tazuna
version: 1.0.0
schema: v1
models:
  - name: {model}
    provider: openai  # not vllm, which garbles the conversation
    model: {model}
    apiBase: {v1}
    apiKey: {key}
    roles: [chat, edit, apply]
    capabilities: [tool_use]
    env: {{useLegacyCompletionsEndpoint: false}}
    defaultCompletionOptions: {{contextLength: {context}, maxTokens: {output}}}
)"},
    {"copilot",
     "In VS Code, open Manage Language Models > Custom Endpoint, and paste this into "
     "chatLanguageModels.json.",
     false,
     R"([{{
  "name": "Tazuna",
  "vendor": "customendpoint",
  "apiKey": {key},
  "apiType": "chat-completions",
  "models": [{{
    "id": {model},
    "name": {model},
    "url": {chat},
    "toolCalling": true,
    "vision": false,
    "thinking": true,
    "maxInputTokens": {input},
    "maxOutputTokens": {output}
  }}]
}}]
)"},
    {"opencode", "Save this as ~/.config/opencode/opencode.json.", false,
     R"({{
  "model": {provided_model},
  "provider": {{
    "tazuna": {{
      "npm": "@ai-sdk/openai-compatible",
      "options": {{"baseURL": {v1}, "apiKey": {key}}},
      "models": {{{model}: {{"limit": {{"context": {context}, "output": {output}}}}}}}
    }}
  }}
}}
)"},
    {"codex", "Save this as ~/.codex/config.toml, and export your key as TAZUNA_KEY.", false,
     R"(model = {model}
model_provider = "tazuna"
model_context_window = {context}

[model_providers.tazuna]
name = "Tazuna"
base_url = {v1}
env_key = "TAZUNA_KEY"
wire_api = "responses"
)"},
    {"claude-code", "Run this in the shell that starts claude.", true,
     R"(export ANTHROPIC_BASE_URL={url}
export ANTHROPIC_AUTH_TOKEN={key}
export ANTHROPIC_MODEL={model}
export ANTHROPIC_DEFAULT_OPUS_MODEL={model}
export ANTHROPIC_DEFAULT_SONNET_MODEL={model}
export ANTHROPIC_DEFAULT_HAIKU_MODEL={model}
export CLAUDE_CODE_MAX_CONTEXT_TOKENS={context}
export CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1
export ENABLE_TOOL_SEARCH=false
)"},
    {"open-webui",
     "Run this in the shell that starts Open WebUI, or give the same to its container.\n"
     "So that each person has their own limits and sessions, add this to the key's user in "
     "tazuna.yaml:\n"
     "  end_user_header: X-OpenWebUI-User-Email",
     true,
     R"(export OPENAI_API_BASE_URL={v1}
export OPENAI_API_KEY={key}
export ENABLE_OLLAMA_API=false
export ENABLE_FORWARD_USER_INFO_HEADERS=true
)"},
    {"openai", "Run this in the shell that starts your program. OpenAI's libraries read both.",
     true,
     R"(export OPENAI_BASE_URL={v1}
export OPENAI_API_KEY={key}
)"},
});

}  // namespace tazuna
