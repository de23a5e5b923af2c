# Four kinds of service on one vLLM, with a small model on Ollama to recognise intent.
# docs/configuration.md has every key, and scripts/demo plays a day of this.
listen: 127.0.0.1:8700
admin: {listen: 127.0.0.1:8701, key: "${TAZUNA_ADMIN_KEY}"}
store: ./tazuna.db

engines:
  gpu: {url: "http://127.0.0.1:8000", key: "${VLLM_API_KEY}", slots: 16}
  side: {url: "http://127.0.0.1:11434", slots: 1}

models:
  qwen3: {engines: [gpu], upstream: Qwen/Qwen3-32B}
  small: {engines: [side], upstream: "qwen3:1.7b"}

intent: {model: small, timeout: 300ms}    # it can lead to an offer of the web, and opens nothing

profiles:
  summariser:                 # needs no thinking, whatever its requests say
    models: [qwen3]
    priority: batch
    thinking: {mode: off}
  editor:                     # sees the thought live; the web opens only when asked for
    models: [qwen3]
    priority: interactive
    routes: [chat, completions, embeddings, rerank]
    thinking: {mode: on, show: true, budget: 8000, max: 32000, early_exit: on}
    tools:
      {read: allow, write: allow, shell: allow, other: allow, network: on_request, offer_web: true}
  lookup:                     # short questions; the thought stays hidden
    models: [qwen3]
    output: {redact: [secrets, emails]}
    thinking:
      {mode: auto, show: false, budget: 3000, max: 6000, when_busy: conclude, early_exit: on}
    limits: {concurrent: 4, requests_per_minute: 60, tokens_per_day: 2000000}
  books:                      # sorts a novel's characters: long thoughts, yields to everyone
    models: [qwen3]
    priority: batch
    routes: [chat, batches]
    thinking: {show: false, budget: 20000, max: 60000}

users:
  digest-job: {profile: summariser, key: "${DIGEST_KEY}"}
  dev-laptop: {profile: editor, key: "${EDITOR_KEY}"}
  help-desk: {profile: lookup, key: "${HELP_DESK_KEY}"}
  book-job: {profile: books, key: "${BOOK_KEY}"}
