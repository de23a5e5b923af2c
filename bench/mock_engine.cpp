// Streams as vLLM does, and as fast as it can. It prints its port, and serves until it is killed.
// A request that holds "[[CHUNKS GAP_MS]]" gets that many chunks, that far apart.

#include <fmt/core.h>

#include <cstdio>
#include <random>

#include "base/util/text.hpp"
#include "io/net/server.hpp"

namespace tazuna {
namespace {

constexpr std::string_view stream_type = "text/event-stream";
constexpr std::int64_t chunks_of_answer = 8;
constexpr std::int64_t words_in_sentence = 12;
constexpr std::size_t max_write_bytes = std::size_t{64} << 10;

std::string event(std::string_view delta, std::string_view finish, std::int64_t count) {
  return fmt::format(
      R"(data: {{"id":"chatcmpl-5f0c7c1e8d0b4b0f9a3c2d1e0f9a8b7c","object":"chat.completion.chunk",)"
      R"("created":1798190000,"model":"m","choices":[{{"index":0,"delta":{{{}}},"logprobs":null,)"
      R"("finish_reason":{},"token_ids":null}}],"usage":{{"prompt_tokens":250,"total_tokens":{},)"
      R"("completion_tokens":{}}}}}{})",
      delta, finish, 250 + count, count, "\n\n");
}

// Never a loop, so that the gateway has no cause to close the thought.
std::string word(std::int64_t place) {
  static std::minstd_rand random;  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same words each run
  std::string text = " ";
  for (auto letters = 2 + (random() % 6); letters > 0; --letters) {
    text += static_cast<char>('a' + (random() % 26));
  }
  return place % words_in_sentence == 0 ? text + '.' : text;
}

net::Task<> stream(net::Loop& loop, net::Exchange& exchange, std::int64_t chunks, Duration gap) {
  net::Signal due(loop);
  net::Alarm alarm(loop, [&] { due.notify(); });
  std::string events = event(R"("role":"assistant","content":"")", "null", 0);
  for (std::int64_t count = 1; count <= chunks; ++count) {
    const char* field = count <= chunks - chunks_of_answer ? "reasoning" : "content";
    events += event(fmt::format(R"("{}":"{}")", field, word(count)),
                    count == chunks ? R"("stop")" : "null", count);
    if (gap == Duration() && events.size() < max_write_bytes) continue;
    if (!co_await exchange.send_events(stream_type, std::exchange(events, {}), false)) co_return;
    alarm.set(gap);
    co_await due.wait();
  }
  co_await exchange.send_events(stream_type, events + "data: [DONE]\n\n", true);
}

net::Task<> answer(net::Loop& loop, net::Exchange& exchange) {
  const std::string body =
      (co_await exchange.read_body([](std::size_t) { return true; })).value_or("");
  const std::size_t start = body.rfind("[[");
  if (exchange.path() == "/v1/models") {
    co_await exchange.send_json(
        200, R"({"data":[{"id":"m","owned_by":"vllm","max_model_len":4000000}]})");
  } else if (start == std::string::npos) {
    // To the gateway's probes: a model with think tags, whose template takes a thought back.
    co_await exchange.send_json(
        200, R"({"count":1,"tokens":[1],"prompt":"<think>\nProbeThought\n</think>\n\n"})");
  } else {
    const std::string shape = body.substr(start + 2, body.find("]]", start) - start - 2);
    const std::size_t space = shape.find(' ');
    co_await stream(loop, exchange, parse_integer(shape.substr(0, space)).value(),
                    Duration(parse_integer(shape.substr(space + 1)).value()));
  }
}

}  // namespace
}  // namespace tazuna

int main() {  // NOLINT(bugprone-exception-escape): a benchmark may abort
  tazuna::net::Loop loop;
  auto server = tazuna::net::Server::listen(loop, {"127.0.0.1", 0}, SIZE_MAX).value();
  server.start([&](tazuna::net::Exchange& exchange) { return tazuna::answer(loop, exchange); });
  fmt::print("{}\n", server.address().port);
  std::ignore = std::fflush(stdout);
  loop.run();
}
