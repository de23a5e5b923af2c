#include "gateway/fleet/run_script.hpp"

#include <fmt/core.h>

#include "formats/engine/survey.hpp"

#include <utility>
#include <vector>

namespace tazuna {
namespace {

constexpr std::size_t max_whole_reply_bytes = std::size_t{64} << 20;

using MaybeFault = std::optional<net::Fault>;

template <typename Work>
net::Task<std::invoke_result_t<Work&>> work_on(const ScriptLoad* load, std::size_t more_bytes,
                                               Work work) {
  if (!load) co_return work();
  co_return co_await load->off_loop.run_if_large(load->bytes + more_bytes, std::move(work));
}

net::Task<MaybeFault> read_whole(Script& script, net::Client& client, const ScriptLoad* load,
                                 int status) {
  std::vector<std::string> pieces;
  for (std::size_t size = 0; size <= max_whole_reply_bytes; size += pieces.back().size()) {
    auto bytes = co_await client.read();
    if (!bytes) co_return bytes.error();
    if (bytes->empty()) {
      co_await work_on(load, size, [&] {
        HttpReply reply{status, {}};
        reply.body.reserve(size);
        for (const std::string& piece : std::exchange(pieces, {})) reply.body += piece;
        script.on_reply(reply);
      });
      co_return std::nullopt;
    }
    pieces.push_back(*std::move(bytes));
  }
  co_return net::Fault{net::Fault::Kind::too_large, "the reply is too large"};
}

net::Task<MaybeFault> read_stream(Script& script, net::Client& client,
                                  const AfterRead& after_read) {
  while (true) {
    const auto bytes = co_await client.read();
    if (!bytes || bytes->empty()) {
      script.on_stream_end();
      co_return bytes ? MaybeFault() : bytes.error();
    }
    if (!script.on_stream(*bytes)) co_return std::nullopt;
    after_read(true);
  }
}

Error describe(const net::Fault& fault, const EngineSettings& engine) {
  if (fault.kind == net::Fault::Kind::unreachable) return engine_unavailable(engine, fault.cause);
  if (fault.kind == net::Fault::Kind::stalled) {
    return {ErrorCode::engine_failed,
            fmt::format("Engine {0} went silent. Send the request again; if the engine is only "
                        "slow, the operator must raise engines.{0}.stall_timeout.",
                        engine.name)};
  }
  return {ErrorCode::engine_failed,
          fmt::format("The connection to engine {} broke ({}). Send the request again; the "
                      "engine's log has the cause.",
                      engine.name, fault.cause)};
}

}  // namespace

net::Task<MaybeFault> run_script(Script& script, net::Client& client, const ScriptLoad* load,
                                 AfterRead after_read) {
  while (auto call = co_await work_on(load, 0, [&] { return script.next_call(); })) {
    const auto status = co_await client.send(std::move(call->path), std::move(call->body));
    if (!status) co_return status.error();
    MaybeFault fault;
    if (call->streamed && *status == 200) {
      fault = co_await read_stream(script, client, after_read);
    } else {
      fault = co_await read_whole(script, client, load, *status);
    }
    after_read(false);
    if (fault) co_return fault;
    if (*status != 200 || !script.left_engine_running()) client.finish();
    if (script.has_ended()) break;
  }
  co_return std::nullopt;
}

Ending ending_for(const net::Fault& fault, const EngineSettings& engine) {
  if (fault.kind == net::Fault::Kind::too_large) {
    return {.kind = Ending::Kind::unsupported,
            .error = invalid_field("body", fmt::format("the engine's reply to it is over {} MiB; "
                                                       "send less at once",
                                                       max_whole_reply_bytes >> 20))};
  }
  // One request can keep an engine silent, with a prompt that takes long to read.
  const bool was_silent = fault.kind == net::Fault::Kind::stalled;
  return Ending::failure(describe(fault, engine),
                         was_silent ? FailureCause::unknown : FailureCause::engine);
}

}  // namespace tazuna
