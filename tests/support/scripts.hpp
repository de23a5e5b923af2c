#pragma once

#include <fmt/core.h>

#include <functional>
#include <string>
#include <vector>

#include "base/util/text.hpp"
#include "base/wire/json.hpp"
#include "formats/engine/script.hpp"

namespace tazuna {

struct SentCall {
  std::string path;
  Json body;
};

using Responder = std::function<HttpReply(const SentCall& call)>;

// Runs a script to its end against a function that stands for the engine. Returns its calls.
inline std::vector<SentCall> play(Script& script, const Responder& respond) {
  constexpr std::size_t max_calls = 300;
  std::vector<SentCall> sent;
  for (auto call = script.next_call(); call && sent.size() < max_calls; call = script.next_call()) {
    sent.push_back({call->path, Json::parse_or_absent(call->body)});
    const HttpReply reply = respond(sent.back());
    if (!call->streamed || reply.status != 200) {
      script.on_reply(reply);
    } else if (script.on_stream(reply.body)) {
      script.on_stream_end();
    }
  }
  return sent;
}

inline std::string paths_of(const std::vector<SentCall>& calls) {
  std::string paths;
  for (const SentCall& call : calls) paths += (paths.empty() ? "" : " ") + call.path;
  return paths;
}

// One event of an OpenAI-style stream.
inline std::string delta_event(std::string_view member, std::string_view text) {
  return fmt::format(R"(data: {{"choices":[{{"delta":{{"{}":{}}}}}]}}{})", member,
                     json_string(text), "\n\n");
}

inline std::string finish_event(std::string_view reason) {
  return fmt::format(R"(data: {{"choices":[{{"finish_reason":"{}"}}]}}{})", reason, "\n\n");
}

}  // namespace tazuna
