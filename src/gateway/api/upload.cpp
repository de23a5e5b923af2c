// POST /v1/files. The file goes to the store piece by piece, and its lines are checked on the way.

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "base/wire/multipart.hpp"
#include "formats/dialect/batch_api.hpp"
#include "gateway/api/http.hpp"
#include "gateway/api/user_call.hpp"

namespace tazuna {
namespace {

constexpr std::int64_t max_bytes_beside_file = std::int64_t{64} << 10;
constexpr std::size_t max_filename_bytes = 255;
constexpr std::size_t max_lines_saved_at_once = 2048;
// What an upload left at a crash goes after this time, and so no upload may take longer.
constexpr Duration max_upload_time = std::chrono::hours(6);

// The form's fields, and its file's lines.
class UploadForm {
 public:
  explicit UploadForm(MultipartReader parts) : parts_(std::move(parts)) {}

  // Empty `bytes` are the body's end.
  Result<std::vector<FileLine>> feed(std::string_view bytes) {
    const auto pieces = parts_.feed(bytes);
    if (!pieces) return std::unexpected(invalid_field("body", pieces.error()));
    std::string of_file;
    for (const auto& [name, its_filename, text, is_first] : *pieces) {
      if (name == "file" && is_first && std::exchange(has_file_, true)) {
        return std::unexpected(invalid_field("file", "is given twice; upload one at a time"));
      }
      if (name == "file") filename = utf8_head(its_filename, max_filename_bytes);
      if (name == "file") of_file += text;
      if (name == "purpose") purpose_ += text;
      if (name == "expires_after[seconds]") seconds += text;
    }
    bytes_beside_file_ += std::ssize(bytes) - std::ssize(of_file);
    if (bytes_beside_file_ > max_bytes_beside_file) return std::unexpected(no_file());
    if (auto error = bytes.empty() ? check_whole() : std::nullopt)
      return std::unexpected(*std::move(error));
    return file.feed(of_file, bytes.empty());
  }

  BatchFileReader file;
  std::string filename;
  std::string seconds;

 private:
  static Error no_file() {
    return invalid_field("file", "is required, as the form's part of that name");
  }

  std::optional<Error> check_whole() const {
    if (!parts_.is_done()) return invalid_field("body", "ends before the form's last boundary");
    if (!has_file_) return no_file();
    if (purpose_ != "batch") return invalid_field("purpose", "must be batch");
    return std::nullopt;
  }

  MultipartReader parts_;
  std::string purpose_;
  std::int64_t bytes_beside_file_ = 0;
  bool has_file_ = false;
};

Result<void> begin_upload(Statements& sql, const StoredFile& file, std::int64_t announced_bytes) {
  if (count_uploads(sql, file.user, file.created_unix_ms) >= max_uploaded_files) {
    return std::unexpected(
        Error{.code = ErrorCode::storage_limit,
              .message = fmt::format("You have {} files. Delete some that you no longer need.",
                                     max_uploaded_files),
              .is_final = true});
  }
  if (auto refusal = check_room(sql, file.user, announced_bytes, file.created_unix_ms)) {
    return std::unexpected(*std::move(refusal));
  }
  insert_file(sql, file);
  return {};
}

Error deleted_meanwhile() {
  return {ErrorCode::not_found,
          "The file was deleted, or expired, while it arrived. Upload it again."};
}

// In short transactions that lock nothing of others', since leases and results must get through.
net::Task<Result<void>> save_lines(const UserCall& call, const StoredFile& file,
                                   std::span<const FileLine> lines) {
  Result<void> saved;
  while (saved && !lines.empty()) {
    const auto part = lines.first(std::min(lines.size(), max_lines_saved_at_once));
    lines = lines.subspan(part.size());
    const std::int64_t now = call.services.clock.unix_ms();
    saved =
        co_await call.in_store(Database::Transaction::brief, [&](Statements& sql) -> Result<void> {
          add_lines(sql, file.id, part);
          if (!is_kept(sql, file.id, now)) return std::unexpected(deleted_meanwhile());
          const std::optional<Error> refusal = check_room(sql, file.user, 0, now);
          return refusal ? std::unexpected(*refusal) : Result<void>();
        });
  }
  co_return saved;
}

net::Task<Result<void>> receive(UserCall& call, UploadForm& form, const StoredFile& file) {
  MemoryBudget::Share memory(call.memory, call.account());
  for (bool is_last = false; !is_last;) {
    const auto bytes = co_await call.exchange.read_piece();
    if (!bytes)
      co_return std::unexpected(invalid_field("body", "was cut short; upload the file again"));
    if (!memory.try_to_hold(form.file.held_bytes() + bytes->size())) {
      co_return std::unexpected(out_of_memory_budget());
    }
    is_last = bytes->empty();
    const auto lines =
        co_await OffLoop(call.loop(), call.account()).run([&] { return form.feed(*bytes); });
    if (!lines) co_return std::unexpected(lines.error());
    const Result<void> saved = co_await save_lines(call, file, *lines);
    if (!saved) co_return saved;
  }
  co_return Result<void>();
}

UserResult receive_whole(UserCall& call, UploadForm form, StoredFile& file) {
  if (const Result<void> received = co_await receive(call, form, file); !received) {
    co_return std::unexpected(received.error());
  }
  const auto lifetime = batch_api::parse_lifetime("expires_after.seconds", form.seconds);
  if (!lifetime) co_return std::unexpected(lifetime.error());
  file.filename = form.filename;
  file.bytes = form.file.bytes();
  file.lines = form.file.lines();
  file.findings = form.file.findings().to_json();
  file.expires_unix_ms = file.created_unix_ms + lifetime->count();
  const auto finish =
      [&, now = call.services.clock.unix_ms()](Statements& sql) -> Result<std::string> {
    if (!is_kept(sql, file.id, now)) return std::unexpected(deleted_meanwhile());
    make_ready(sql, file);
    return batch_api::to_json(file);
  };
  co_return co_await call.in_store(Database::Transaction::durable, finish);
}

}  // namespace

UserResult post_file(UserCall& call) {
  auto parts = MultipartReader::for_type(call.exchange.header("Content-Type"));
  if (!parts) {
    co_return std::unexpected(
        invalid_field("Content-Type",
                      "must be multipart/form-data, as with curl -F purpose=batch -F file=@FILE"));
  }
  const std::int64_t announced = number_in(call.exchange.header("Content-Length"));
  if (announced > max_file_bytes + max_bytes_beside_file)
    co_return std::unexpected(file_too_large());

  StoredFile file{.id = "file-" + new_request_id(),
                  .user = call.account(),
                  .purpose = "batch",
                  .created_unix_ms = call.unix_ms,
                  .expires_unix_ms = call.unix_ms + max_upload_time.count()};
  const Result<void> begun =
      co_await call.in_store(Database::Transaction::exclusive,
                             [&](Statements& sql) { return begin_upload(sql, file, announced); });
  if (!begun) co_return std::unexpected(begun.error());

  Result<std::string> reply = co_await receive_whole(call, UploadForm(*std::move(parts)), file);
  if (!reply) {
    call.store.write([id = file.id](Database& database) {
      Statements sql(database);
      expire_file(sql, id);
      return sql.outcome();
    });
  }
  co_return reply;
}

}  // namespace tazuna
