#pragma once

#include <optional>

#include "formats/engine/survey.hpp"
#include "io/net/client.hpp"

namespace tazuna {

// How a command talks to an engine: one script at a time, each waited for.
class BlockingEngineClient {
 public:
  explicit BlockingEngineClient(EngineSettings engine);

  // `limit` is for the whole script. If it runs out, the error's code is queue_timeout.
  std::optional<Error> run(Script& script, Duration limit);
  Result<EngineFacts> survey();
  // Ollama knows a model's context size only once it is loaded, so there this loads it.
  std::optional<Tokens> context_of(const EngineFacts& facts, const std::string& upstream);

 private:
  EngineSettings engine_;
  net::Loop loop_;
  std::unique_ptr<net::Pool> pool_;
};

}  // namespace tazuna
