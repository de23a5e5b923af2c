#include "gateway/api/span_exporter.hpp"

#include <fmt/core.h>

#include <utility>

#include "io/telemetry/log.hpp"
#include "io/telemetry/spans.hpp"

namespace tazuna {
namespace {

constexpr Duration batch_period = std::chrono::seconds(1);
constexpr Duration max_send_time = std::chrono::seconds(10);
constexpr Duration max_stop_time = std::chrono::seconds(1);
constexpr std::size_t full_batch_bytes = std::size_t{256} << 10;
// Collectors commonly refuse a request over 4 MiB.
constexpr std::size_t max_unsent_span_bytes = std::size_t{3} << 20;

// Returns why the collector did not take it, or nothing.
net::Task<std::optional<std::string>> post(net::Client& client, std::string body) {
  const auto status = co_await client.send("/v1/traces", std::move(body));
  if (!status) co_return status.error().cause;
  client.finish();
  if (*status / 100 == 2) co_return std::nullopt;
  co_return fmt::format("status {}", *status);
}

}  // namespace

void SpanExporter::start() {
  is_running_ = true;
  net::spawn(loop_, run());
}

void SpanExporter::configure(const std::optional<TracingSettings>& settings) {
  if (std::exchange(settings_, settings) == settings) return;
  pool_ = settings ? net::http_pool(loop_, settings->url, "") : nullptr;
}

void SpanExporter::add(const LedgerRow& row) {
  if (!settings_ || row.span_id.empty()) return;
  if (spans_.size() >= max_unsent_span_bytes) {
    ++dropped_turns_;
    return;
  }
  append_spans(spans_, row);
  ++turns_;
  if (spans_.size() >= full_batch_bytes && !is_failing_) wake_.notify();
}

net::Task<> SpanExporter::run() {
  net::Alarm alarm(loop_, [this] { wake_.notify(); });
  while (!is_stopping_ || turns_ > 0) {
    alarm.set(batch_period);
    if (!is_stopping_) co_await wake_.wait();
    if (turns_ > 0) co_await send_batch();
  }
  is_running_ = false;
  wake_.notify();
}

net::Task<> SpanExporter::send_batch() {
  const std::int64_t turns = std::exchange(turns_, 0);
  std::string body = export_request(std::exchange(spans_, {}));
  if (!settings_) co_return;
  client_ =
      pool_->client(max_send_time, "Content-Type: application/x-protobuf\r\n" + settings_->headers);
  const std::optional<std::string> problem = co_await post(*client_, std::move(body));
  client_.reset();

  if (problem) dropped_turns_ += turns;
  if (std::exchange(is_failing_, problem.has_value()) == problem.has_value()) co_return;
  if (problem) {
    LogLine(
        "the collector takes no spans, and they are dropped; check tracing.url and tracing.headers")
        .with("cause", *problem)
        .warn();
  } else {
    LogLine("the collector takes spans again").info();
  }
}

net::Task<> SpanExporter::stop() {
  is_stopping_ = true;
  wake_.notify();
  net::Alarm deadline(loop_, [this] {
    settings_.reset();
    if (client_) client_->hang_up();
  });
  deadline.set(max_stop_time);
  while (is_running_) co_await wake_.wait();
}

}  // namespace tazuna
