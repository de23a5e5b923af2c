#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tazuna {

// One HTTP request to an engine: a POST if it has a body, else a GET.
struct HttpCall {
  std::string path;
  std::string body = {};
  bool streamed = false;
};

struct HttpReply {
  int status = 0;
  std::string body;
};

// A conversation with an engine, without I/O. One loop in gateway/ makes the calls.
class Script {
 public:
  Script() = default;
  Script(const Script&) = delete;
  Script& operator=(const Script&) = delete;
  virtual ~Script() = default;

  // Nothing, once the script is over.
  virtual std::optional<HttpCall> next_call() = 0;
  // Whether it is known to be over, with no need to ask for the next call.
  virtual bool has_ended() const { return false; }
  // The whole reply to a call that is not streamed, or whose status is not 200.
  virtual void on_reply(const HttpReply& reply) = 0;
  // Some bytes of a stream. Returns whether more are wanted.
  virtual bool on_stream(std::string_view /*bytes*/) { return false; }
  // The stream ended or broke while more was wanted.
  virtual void on_stream_end() {}
  // Whether it stopped reading the last call while the engine may still be generating.
  virtual bool left_engine_running() const { return false; }
};

}  // namespace tazuna
