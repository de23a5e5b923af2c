// One program for all targets, since each would take long to link. scripts/fuzz runs it.

#include <cstdint>
#include <functional>

#include "targets.hpp"

namespace tazuna::fuzz {
namespace {

using Input = std::string_view;

const ByName<std::function<void(Input)>>& targets() {
  static const ByName<std::function<void(Input)>> all = {
      {"chat", [](Input it) { fuzz_request("/v1/chat/completions", it); }},
      {"messages", [](Input it) { fuzz_request("/v1/messages", it); }},
      {"responses", [](Input it) { fuzz_request("/v1/responses", it); }},
      {"plain",
       [](Input it) {
         for (const Input path :
              {"/v1/completions", "/v1/embeddings", "/v1/rerank", "/tokenize", "/detokenize"}) {
           fuzz_request(path, it);
         }
       }},
      {"ollama_api",
       [](Input it) {
         for (const Input path : {"/api/chat", "/api/generate", "/api/embed"})
           fuzz_request(path, it);
       }},
      {"sse",
       [](Input it) {
         for (const EngineKind kind :
              {EngineKind::vllm, EngineKind::llama_cpp, EngineKind::openai}) {
           fuzz_stream(kind, it);
         }
       }},
      {"ollama", [](Input it) { fuzz_stream(EngineKind::ollama, it); }},
      {"config", fuzz_config},
      {"guards", fuzz_guards}};
  return all;
}

}  // namespace
}  // namespace tazuna::fuzz

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const char* const name = std::getenv("FUZZ_TARGET");  // NOLINT(concurrency-mt-unsafe)
  static const auto& target = tazuna::fuzz::targets().at(name != nullptr ? name : "");
  target({reinterpret_cast<const char*>(data), size});
  return 0;
}
