#include "app/cli/batch_command.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <functional>
#include <ranges>
#include <thread>
#include <utility>

#include "app/cli/config_file.hpp"
#include "base/util/random.hpp"
#include "base/wire/json_writer.hpp"
#include "formats/dialect/batch_file.hpp"
#include "io/net/client.hpp"

namespace tazuna {
namespace {

constexpr Duration max_gateway_silence = std::chrono::minutes(5);
constexpr Duration poll_period = std::chrono::milliseconds(500);
constexpr Duration max_outage_waited_for = std::chrono::hours(1);
constexpr std::int64_t bar_cells = 30;
// Short, so that a nightly job does not fill its user's room. A batch keeps its input while it
// runs.
constexpr std::chrono::seconds upload_life = std::chrono::hours(1);
constexpr std::chrono::seconds results_life = std::chrono::days(3);

// Calls the gateway, one call at a time.
class GatewayClient {
 public:
  GatewayClient(const EngineUrl& url, const std::string& key)
      : pool_(net::http_pool(loop_, url, key)) {}

  // `take` gets the body of a 200, piece by piece. With no reply, the error is engine_unavailable.
  std::optional<Error> call(std::string path, std::string body, std::string headers,
                            const std::function<void(std::string_view)>& take) {
    std::optional<Error> error;
    net::spawn(loop_, run(pool_->client(max_gateway_silence, std::move(headers)), std::move(path),
                          std::move(body), take, error));
    loop_.restart();
    loop_.run();
    return error;
  }

  Result<Json> json(std::string path, std::string body = {}, std::string headers = {}) {
    std::string reply;
    auto error = call(std::move(path), std::move(body), std::move(headers),
                      [&](std::string_view more) { reply += more; });
    if (error) return std::unexpected(*std::move(error));
    return Json::parse_or_absent(std::move(reply));
  }

 private:
  static net::Task<> run(std::unique_ptr<net::Client> client, std::string path, std::string body,
                         const std::function<void(std::string_view)>& take,
                         std::optional<Error>& error) {
    const auto fail = [&](const net::Fault& fault) {
      error = {ErrorCode::engine_unavailable,
               fmt::format("no reply from the gateway ({}); check --url, and that it runs",
                           fault.cause)};
    };
    const auto status = co_await client->send(std::move(path), std::move(body));
    if (!status) co_return fail(status.error());
    std::string refusal;
    while (true) {
      const auto bytes = co_await client->read();
      if (!bytes) co_return fail(bytes.error());
      if (bytes->empty()) break;
      *status == 200 ? take(*bytes) : void(refusal += *bytes);
    }
    if (*status == 200) co_return;
    const std::string message(Json::parse_or_absent(std::move(refusal))["error"]["message"].text());
    error = {*status >= 500 ? ErrorCode::engine_unavailable : ErrorCode::invalid_request,
             message.empty() ? fmt::format("the reply had status {}; check --url", *status)
                             : printable(message)};
  }

  net::Loop loop_;
  std::unique_ptr<net::Pool> pool_;
};

Error mistake(std::string message) {
  return {ErrorCode::invalid_request, std::move(message)};
}

// That of the first line that has one. The gateway reports any that differ, and any bad line.
std::string_view endpoint_in(std::string_view file) {
  for (const auto line : std::views::split(file, '\n')) {
    const auto parsed = parse_batch_line(std::string_view(line));
    if (parsed) return parsed->dialect->path;
  }
  return "/v1/chat/completions";
}

Result<Json> submit(GatewayClient& gateway, const std::string& path) {
  const auto file = read_input(path, max_file_bytes + 1);
  if (!file) {
    return std::unexpected(mistake(fmt::format(
        "cannot read {} ({}); give a file of JSON lines, or a batch's id", path, file.error())));
  }
  const std::string boundary = random_hex(16);
  std::string form = fmt::format(
      "--{0}\r\nContent-Disposition: form-data; name=\"purpose\"\r\n\r\nbatch\r\n"
      "--{0}\r\nContent-Disposition: form-data; name=\"expires_after[seconds]\"\r\n\r\n{3}\r\n"
      "--{0}\r\nContent-Disposition: form-data; name=\"file\"; "
      "filename={1}\r\n\r\n{2}\r\n--{0}--\r\n",
      boundary, json_string(as_utf8(std::filesystem::path(path).filename().string())), *file,
      upload_life.count());
  Result<Json> uploaded =
      gateway.json("/v1/files", std::move(form),
                   fmt::format("Content-Type: multipart/form-data; boundary={}\r\n", boundary));
  if (!uploaded) return uploaded;
  return gateway.json("/v1/batches",
                      JsonObject()
                          .forward("input_file_id", (*uploaded)["id"])
                          .text("endpoint", endpoint_in(*file))
                          .raw("output_expires_after", JsonObject()
                                                           .text("anchor", "created_at")
                                                           .number("seconds", results_life.count())
                                                           .close())
                          .close());
}

// On a terminal it is one line that is drawn again. Elsewhere each step of the bar gets a line.
class ProgressBar {
 public:
  void show(const Json& batch) {
    const auto count = [&](const char* name) {
      return batch["request_counts"][name].integer().value_or(0);
    };
    const std::int64_t done = count("completed") + count("failed");
    const std::int64_t cells = bar_cells * done / std::max<std::int64_t>(count("total"), 1);
    if (std::exchange(cells_, cells) == cells && !is_terminal_) return;
    fmt::print(stderr, "{}[{:<{}}] {} of {}{}{}", is_terminal_ ? "\r" : "",
               std::string(static_cast<std::size_t>(cells), '#'), bar_cells, done, count("total"),
               count("failed") > 0 ? fmt::format(", {} failed", count("failed")) : "",
               is_terminal_ && batch["status"].text() == "in_progress" ? "" : "\n");
  }

 private:
  bool is_terminal_ = isatty(STDERR_FILENO) == 1;
  std::int64_t cells_ = -1;
};

// The batch outlives its gateway, so this outlives a restart too.
Result<Json> wait_for_end(GatewayClient& gateway, Json batch) {
  const std::string id(batch["id"].text());
  fmt::print(stderr, "{0}: it goes on if you leave, and `tazuna batch {0}` waits for it again\n",
             printable(id));
  ProgressBar bar;
  for (Duration outage = {}; bar.show(batch), batch["status"].text() == "in_progress";) {
    std::this_thread::sleep_for(poll_period);
    Result<Json> latest = gateway.json("/v1/batches/" + percent_encode(id));
    outage = latest ? Duration() : outage + poll_period;
    if (latest) {
      batch = *std::move(latest);
    } else if (latest.error().code != ErrorCode::engine_unavailable ||
               outage > max_outage_waited_for) {
      return latest;
    }
  }
  return batch;
}

std::optional<Error> print_results(GatewayClient& gateway, const Json& batch) {
  for (const char* member : {"output_file_id", "error_file_id"}) {
    if (!batch[member].given()) continue;
    const std::string path =
        fmt::format("/v1/files/{}/content", percent_encode(batch[member].text()));
    bool is_written = true;
    const auto write = [&](std::string_view bytes) {
      is_written = is_written && std::fwrite(bytes.data(), 1, bytes.size(), stdout) == bytes.size();
    };
    if (auto error = gateway.call(path, "", "", write)) return error;
    if (!is_written || std::fflush(stdout) != 0) {
      return Error{ErrorCode::internal_error, "cannot write the results; check the disk"};
    }
  }
  return std::nullopt;
}

std::string problems_in(const Json& batch, std::string_view file) {
  std::string text;
  for (const Json& it : batch["errors"]["data"].children()) {
    const std::string place =
        it["line"].given() ? fmt::format("{}:{}: ", file, it["line"].raw()) : "";
    text += fmt::format("\n{}{}", place, printable(it["message"].text()));
  }
  return text;
}

Complaint complaint_of(const Error& error) {
  return {error.message, error.code == ErrorCode::invalid_request};
}

}  // namespace

std::optional<Complaint> batch_command(const BatchOptions& options) {
  const auto url = parse_engine_url(options.url);
  if (!url) return Complaint{"--url: " + url.error()};
  const auto key =
      parse_key(options.key.empty() ? environment(user_key_variable).value_or("") : options.key);
  if (!key || key->empty())
    return Complaint{fmt::format("give your key in {}, or with --key", user_key_variable)};

  GatewayClient gateway(*url, *key);
  const std::string& subject = options.subject;
  const bool is_id = subject.starts_with(batch_id_prefix) && !std::filesystem::exists(subject);
  Result<Json> batch =
      is_id ? gateway.json("/v1/batches/" + percent_encode(subject)) : submit(gateway, subject);
  if (batch && (*batch)["status"].text() == "failed") {
    return Complaint{"no line was run. Mend these, and send the file again:" +
                     problems_in(*batch, subject)};
  }
  if (batch) batch = wait_for_end(gateway, *std::move(batch));
  if (!batch) return complaint_of(batch.error());
  if (const auto error = print_results(gateway, *batch)) return complaint_of(*error);

  if (const std::string_view status = (*batch)["status"].text(); status != "completed") {
    return Complaint{
        fmt::format("the batch is {}{}", printable(status), problems_in(*batch, subject)), false};
  }
  const std::int64_t failed = (*batch)["request_counts"]["failed"].integer().value_or(0);
  if (failed == 0) return std::nullopt;
  return Complaint{
      fmt::format("{} of its lines failed; their errors are at the end of the results", failed),
      false};
}

}  // namespace tazuna
