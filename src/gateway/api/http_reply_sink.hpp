#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "formats/dialect/dialect.hpp"
#include "gateway/pipeline/reply_sink.hpp"
#include "io/net/exchange.hpp"
#include "io/net/off_loop.hpp"

namespace tazuna {

inline constexpr Duration keep_alive_period = std::chrono::seconds(10);
inline constexpr std::size_t max_delta_bytes = std::size_t{16} << 10;

// In the reply's headers.
void report_plan(net::Exchange& exchange, const Plan& plan);

// A turn's reply as an HTTP response in the client's dialect, whole or as a stream.
class HttpReplySink final : public ReplySink {
 public:
  // Unless `end_may_be_late`, the last text waits for the reply's end, and they share one write.
  HttpReplySink(net::Loop& loop, net::Exchange& exchange, const Dialect& dialect,
                const Arrival& arrival, bool end_may_be_late);

  HttpReplySink(const HttpReplySink&) = delete;
  HttpReplySink& operator=(const HttpReplySink&) = delete;
  ~HttpReplySink() override { exchange_.unwatch(); }

  bool has_own_reader() const override { return true; }
  // From then on, a client that leaves cancels the turn.
  void on_admission(const Admission& admission) override;
  void on_plan(const Plan& plan) override;
  void on_history_warning(HistoryWarning warning) override;
  net::Task<> refuse(const Error& error) override;
  net::Task<bool> send_count(Counted counted) override;
  net::Task<bool> relay(LiveTurn& live) override;
  net::Task<bool> finish(LiveTurn& live) override;

 private:
  net::Task<bool> relay_stream(LiveTurn& live);
  // For the parts of a reply that can be large, or that repeat parts of the request.
  template <typename Work>
  net::Task<std::string> write(std::size_t output_bytes, Work work) const;

  net::Loop& loop_;
  OffLoop off_loop_;
  net::Exchange& exchange_;
  std::string_view stream_type_;
  CancelToken cancel_;
  bool end_may_be_late_;
  std::optional<ReplyHead> head_;  // These two are missing if there is no request.
  std::unique_ptr<ReplyWriter> writer_;
  bool has_begun_stream_ = false;
  std::string unsent_events_;
  std::optional<HistoryWarning> history_warning_;
};

}  // namespace tazuna
