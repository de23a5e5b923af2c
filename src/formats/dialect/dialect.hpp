#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/chat/error.hpp"
#include "base/chat/ledger.hpp"
#include "base/chat/request.hpp"
#include "base/chat/transcript.hpp"

namespace tazuna {

// What every piece of a reply may refer to.
struct ReplyHead {
  const Request& request;
  std::string turn_id;
  std::int64_t created_unix_s = 0;
  std::string model = {};          // set before each piece, since a fallback can take over
  std::string reply_id = turn_id;  // of the first choice's turn, if there are several
};

// It has no blank line of its own, since some libraries fail on an event with no data.
inline constexpr std::string_view keep_alive_comment = ": keep-alive\n";

// Writes one turn's reply: whole(), or begin(), any number of events() and then end() or fail().
class ReplyWriter {
 public:
  explicit ReplyWriter(const ReplyHead& its_head) : head(its_head) {}
  ReplyWriter(const ReplyWriter&) = delete;
  ReplyWriter& operator=(const ReplyWriter&) = delete;
  virtual ~ReplyWriter() = default;

  virtual std::string whole(const Output& output, Finish finish, const Tally& tally) = 0;

  virtual std::string begin(const Tally& /*so_far*/) { return {}; }
  virtual std::string events(const Output& /*output*/) { return {}; }
  virtual std::string keep_alive() { return {}; }
  virtual std::string end(Finish /*finish*/, const Tally& /*tally*/) { return {}; }
  virtual std::string fail(const Error& /*error*/, const Tally& /*tally*/) { return {}; }

 protected:
  const ReplyHead& head;
};

// For a dialect whose reply can have several choices. Each has a writer, and any of them can write
// the parts that are about all.
class ChoiceWriter : public ReplyWriter {
 public:
  using ReplyWriter::ReplyWriter;

  virtual std::string whole_choice(const Output& output, Finish finish) = 0;
  // `choices` is an array of those.
  virtual std::string whole_of(std::string_view choices, const Tally& total) = 0;
  virtual std::string end_choice(Finish finish, const Tally& tally) = 0;
  virtual std::string end_all(const Tally& total) = 0;
};

// One path of the client API. All of them lead to the same turn.
struct Dialect {
  std::string_view path;
  Route route;
  Result<Request> (*parse)(std::string body);
  std::unique_ptr<ReplyWriter> (*writer)(const ReplyHead& head);
  std::string (*error_body)(const Error& error);
  std::unique_ptr<ChoiceWriter> (*choice_writer)(const ReplyHead& head) = nullptr;
  std::string_view stream_type = "text/event-stream; charset=utf-8";
};

struct ListedModel {
  std::string name;
  std::optional<Tokens> context_size;
  std::int64_t created_unix_s;
};

const Dialect* dialect_at(std::string_view path);

// What was done, for the member "tazuna" at a reply's end.
std::string summary_json(const Tally& tally);
// A server-sent event whose JSON has its name as `type`. `members` is an object.
std::string named_event(std::string_view name, std::string_view members);

}  // namespace tazuna
