#pragma once

#include <optional>
#include <string>

#include "formats/dialect/batch_file.hpp"
#include "gateway/pipeline/reply_sink.hpp"
#include "io/store/open_lines.hpp"

namespace tazuna {

// One try at a line of a batch: an ordinary turn, whose reply is for the store.
class LineTurn final : public ReplySink {
 public:
  LineTurn(const Services& services, MemoryBudget& memory, const Key& key, const OpenBatch& batch,
           ClaimedLine line);

  // After it, take_news() has the line's end.
  net::Task<> run();
  // Without an error the line ends for good, since its batch has.
  void cancel(std::optional<Error> error = {}) const { arrival_.cancel.cancel(std::move(error)); }

  // Its end, or else its transcript if that is due to be saved.
  std::optional<LineNews> take_news();
  // After the store has failed to take that news.
  void put_back(LineNews news);

  bool is_over() const { return is_over_; }
  const std::string& user() const { return arrival_.user.account; }
  const std::string& batch() const { return line_.id.batch; }
  std::int64_t bytes() const { return bytes_; }
  // Why it was put off, if it was.
  const std::optional<Error>& setback() const { return setback_; }

 private:
  net::Task<> read_line();
  net::Task<> refuse(const Error& error) override;
  net::Task<bool> send_count(Counted /*counted*/) override { co_return false; }
  net::Task<bool> relay(LiveTurn& live) override;
  net::Task<bool> finish(LiveTurn& live) override;

  const Services& services_;
  ClaimedLine line_;
  std::int64_t bytes_;
  std::int64_t created_unix_ms_;  // of its batch
  Arrival arrival_;
  Json custom_id_;
  const Dialect* dialect_ = nullptr;
  const TextTurn* running_ = nullptr;
  Duration saved_at_;
  std::size_t saved_bytes_ = 0;
  std::optional<LineNews> end_;
  std::optional<Error> setback_;
  bool is_over_ = false;
};

}  // namespace tazuna
