// drive URL CONNECTIONS REQUESTS RAMP_MS <BODY
// Each connection sends that many requests in turn, having started at its share of the ramp. It
// prints "open" once all have had a first byte, and at the end the median time in microseconds.

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <iostream>
#include <iterator>
#include <vector>

#include "base/util/text.hpp"
#include "io/net/client.hpp"

namespace tazuna {
namespace {

constexpr std::string_view serial_mark = "################";  // so that no two requests are alike
constexpr Duration timeout = std::chrono::minutes(2);
constexpr std::size_t kept_bytes = 2000;

struct Load {
  net::Loop& loop;
  net::Pool& pool;
  std::string body;
  std::int64_t connections;
  std::int64_t requests;
  std::int64_t sent = 0;
  std::int64_t opened = 0;
  std::vector<net::SteadyClock::duration> times = {};
};

// Returns the reply's end.
net::Task<std::string> ask(Load& load, net::Client& client, std::string body) {
  const auto status = co_await client.send("/v1/chat/completions", std::move(body));
  if (!status) co_return status.error().cause;
  if (++load.opened == load.connections) std::cout << "open\n" << std::flush;
  std::string end;
  for (auto bytes = co_await client.read(); bytes && !bytes->empty();
       bytes = co_await client.read()) {
    end += *bytes;
    end.erase(0, end.size() - std::min(end.size(), kept_bytes));
  }
  client.finish();
  co_return end;
}

net::Task<> run_connection(Load& load, Duration delay) {
  net::Signal due(load.loop);
  net::Alarm alarm(load.loop, [&] { due.notify(); });
  alarm.set(delay);
  co_await due.wait();
  const auto client = load.pool.client(timeout, {});
  for (std::int64_t i = 0; i < load.requests; ++i) {
    std::string body = load.body;
    body.replace(body.rfind(serial_mark), serial_mark.size(),
                 fmt::format("{:08}{:08}", getpid(), ++load.sent));
    const auto start = net::SteadyClock::now();
    const std::string end = co_await ask(load, *client, std::move(body));
    if (!end.contains(R"("finish_reason":"stop")") || !end.contains("[DONE]")) {
      fmt::print(stderr, "a reply was not whole: {}\n", end);
      load.loop.stop();
      co_return;
    }
    load.times.push_back(net::SteadyClock::now() - start);
  }
}

int drive(const std::vector<std::string>& arguments) {
  const auto number = [&](std::size_t index) { return parse_integer(arguments.at(index)).value(); };
  net::Loop loop;
  const auto pool = net::http_pool(loop, parse_engine_url(arguments.at(1)).value(), "sk-bench");
  Load load{loop, *pool, {std::istreambuf_iterator(std::cin), {}}, number(2), number(3)};
  for (std::int64_t i = 0; i < load.connections; ++i) {
    net::spawn(loop, run_connection(load, Duration(number(4) * i / load.connections)));
  }
  loop.run();
  if (std::ssize(load.times) != load.connections * load.requests) _exit(1);
  std::ranges::sort(load.times);
  fmt::print("{}\n",
             std::chrono::duration<double, std::micro>(load.times[load.times.size() / 2]).count());
  return 0;
}

}  // namespace
}  // namespace tazuna

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): a benchmark may abort
  return tazuna::drive({argv, argv + argc});
}
