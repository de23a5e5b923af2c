#include "gateway/batch/line_turn.hpp"

#include <exception>
#include <utility>

#include "core/policy/planner.hpp"
#include "gateway/pipeline/fit_request.hpp"
#include "gateway/pipeline/internal_error.hpp"
#include "gateway/pipeline/serve_turn.hpp"
#include "io/net/off_loop.hpp"

namespace tazuna {
namespace {

// With a second between two looks, a crash loses under three seconds of a line.
constexpr Duration min_time_between_saves = std::chrono::milliseconds(1500);

}  // namespace

LineTurn::LineTurn(const Services& services, MemoryBudget& memory, const Key& key,
                   const OpenBatch& batch, ClaimedLine line)
    : services_(services),
      line_(std::move(line)),
      bytes_(std::ssize(line_.text)),
      created_unix_ms_(batch.created_unix_ms),
      arrival_{.id = line_.turn_id,
               .user = {key.user.name, key.user.profile, batch.user},
               .settings = services.fleet.settings(),
               .path = {},
               .at = services.clock.now(),
               .unix_ms = services.clock.unix_ms(),
               .memory = std::make_shared<MemoryBudget::Share>(memory, batch.user),
               .key = key.hash,
               .job = Job{.is_batch_line = !is_response_id(line_.id.batch)}},
      saved_at_(arrival_.at),
      end_(LineNews{line_.id, LineNews::Kind::let_go}) {}

net::Task<> LineTurn::run() {
  try {
    co_await read_line();
  } catch (const std::exception& cause) {
    arrival_.refusal = report_internal_error(cause);
  }
  co_await serve_turn(services_, arrival_, *this);
  arrival_.request.reset();
  arrival_.memory->hold(0);
  is_over_ = true;
}

net::Task<> LineTurn::read_line() {
  const bool is_batch_line = arrival_.job->is_batch_line;
  const OffLoop off_loop(services_.fleet.loop(), user());
  Json headers;
  const Headers header = [&](std::string_view name) { return headers[name].text(); };
  Result<Request> request = co_await off_loop.run_if_large(
      line_.text.size() + line_.transcript.size(), [&]() -> Result<Request> {
        arrival_.job->saved = SavedTranscript::from_json(std::exchange(line_.transcript, {}));
        Result<BatchLine> parsed = parse_batch_line(std::exchange(line_.text, {}));
        if (!parsed) return std::unexpected(parsed.error());
        custom_id_ = parsed->custom_id;
        dialect_ = parsed->dialect;
        if (!is_batch_line) headers = parsed->headers;
        return with_headers(std::move(parsed->request), header);
      });
  if (!request) {
    arrival_.refusal = request.error();
    co_return;
  }
  arrival_.path = dialect_->path;
  request->priority = Priority::batch;
  // Thousands of lines would push the user's own conversations out of their sessions.
  if (is_batch_line && request->store && !request->body["store"].given()) request->store = false;
  request->background = !is_batch_line;
  if (is_batch_line) arrival_.refusal = check_route(arrival_.profile(), Route::batches);
  if (!arrival_.refusal) arrival_.refusal = fit_to_profile(*request, header, arrival_);
  if (!arrival_.refusal) arrival_.request = *std::move(request);
}

net::Task<> LineTurn::refuse(const Error& error) {
  if (is_worth_waiting_out(error)) {
    setback_ = error;
  } else {
    end_ = {line_.id, LineNews::Kind::failed, {}, error_line(arrival_.id, custom_id_, error)};
  }
  co_return;
}

net::Task<bool> LineTurn::relay(LiveTurn& live) {
  running_ = live.text();
  while (!live.turn->is_over()) co_await live.reply_wake.wait();
  running_ = nullptr;
  co_return live.turn->next() != NextAction::stop;
}

net::Task<bool> LineTurn::finish(LiveTurn& live) {
  Turn& turn = *live.turn;
  if (turn.next() == NextAction::send_error) {
    co_await refuse(turn.error());
    if (setback_ && live.text()) end_->transcript = live.text()->checkpoint();
    co_return true;
  }
  const OffLoop off_loop(services_.fleet.loop(), user());
  std::string result =
      co_await off_loop.run_if_large(turn.output_bytes() + arrival_.request->body_bytes(), [&] {
        const ReplyHead head{*arrival_.request, arrival_.id, created_unix_ms_ / 1000,
                             turn.model().name};
        return result_line(
            arrival_.id, custom_id_,
            dialect_->writer(head)->whole(turn.take_output(SIZE_MAX), turn.finish(), turn.tally()));
      });
  end_ = {line_.id, LineNews::Kind::completed, {}, std::move(result)};
  co_return true;
}

std::optional<LineNews> LineTurn::take_news() {
  if (is_over_) return std::exchange(end_, {});
  const Duration now = services_.clock.now();
  if (running_ == nullptr || now - saved_at_ < min_time_between_saves ||
      running_->output_bytes() == saved_bytes_) {
    return std::nullopt;
  }
  saved_at_ = now;
  saved_bytes_ = running_->output_bytes();
  return LineNews{line_.id, LineNews::Kind::goes_on, running_->checkpoint()};
}

void LineTurn::put_back(LineNews news) {
  saved_bytes_ = 0;
  if (news.kind != LineNews::Kind::goes_on) end_ = std::move(news);
}

}  // namespace tazuna
