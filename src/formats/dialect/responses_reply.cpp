#include <fmt/core.h>

#include <vector>

#include "base/chat/batch.hpp"
#include "base/util/text.hpp"
#include "base/wire/json_writer.hpp"
#include "formats/dialect/openai_reply.hpp"
#include "formats/dialect/responses.hpp"

namespace tazuna::responses {
namespace {

// How one kind of text is spelled, as an item with one part.
struct TextKind {
  std::string_view item;
  std::string_view id_prefix;
  std::string_view list;  // the item's member that holds the part
  std::string_view part;
  std::string_view part_events;
  std::string_view text_events;
};

constexpr TextKind answer_text = {
    "message", "msg", "content", "output_text", "response.content_part", "response.output_text"};
constexpr TextKind raw_thought = {"reasoning",
                                  "rs",
                                  "content",
                                  "reasoning_text",
                                  "response.content_part",
                                  "response.reasoning_text"};
constexpr TextKind thought_as_summary = {"reasoning",
                                         "rs",
                                         "summary",
                                         "summary_text",
                                         "response.reasoning_summary_part",
                                         "response.reasoning_summary_text"};

std::string part_json(const TextKind& kind, std::string_view text) {
  JsonObject part;
  part.text("type", kind.part).text("text", text);
  if (&kind == &answer_text) part.raw("annotations", "[]");
  return part.close();
}

// This dialect requires a number of cached tokens, even where the engine gave none.
std::string usage_json(const Tally& tally) {
  return JsonObject()
      .number("input_tokens", tally.prompt_tokens)
      .raw("input_tokens_details",
           JsonObject().number("cached_tokens", tally.cached_tokens.value_or(0)).close())
      .number("output_tokens", tally.output_tokens())
      .raw("output_tokens_details",
           JsonObject().number("reasoning_tokens", tally.thinking_tokens).close())
      .number("total_tokens", tally.prompt_tokens + tally.output_tokens())
      .close();
}

// Its last event repeats all the output, so a whole reply is written as a stream that nobody reads.
class ResponseWriter final : public ReplyWriter {
 public:
  using ReplyWriter::ReplyWriter;

  std::string whole(const Output& output, Finish finish, const Tally& tally) override {
    events(output);
    close();
    return ended(finish, tally);
  }

  std::string begin(const Tally& /*so_far*/) override {
    std::string out = lifecycle("created", response("in_progress").close());
    return out.append(lifecycle("in_progress", response("in_progress").close()));
  }

  std::string events(const Output& output) override {
    std::string out = text(wants_summary_ ? thought_as_summary : raw_thought, output.thought);
    out += text(answer_text, output.answer);
    for (std::size_t i = 0; i < output.calls.size(); ++i) out += call(output.calls[i], i);
    return out;
  }

  // Codex's time limit counts only events.
  std::string keep_alive() override {
    return std::string(keep_alive_comment) +
           lifecycle("in_progress", response("in_progress").close());
  }

  std::string end(Finish finish, const Tally& tally) override {
    std::string out = close();
    return out.append(lifecycle(status_for(finish), ended(finish, tally)));
  }

  // Libraries raise on the first event, and Codex reads the second.
  std::string fail(const Error& error, const Tally& tally) override {
    const auto cause = [&] {
      JsonObject object;
      object.text("code", name_of(error.code)).text("message", error.message);
      return object;
    };
    JsonObject first = cause();
    std::string out = event("error", first.raw("error", openai::error_json(error)));
    JsonObject failed = response("failed");
    failed.raw("error", cause().close()).raw("tazuna", summary_json(tally));
    return out.append(lifecycle("failed", failed.close()));
  }

  std::string queued() const { return response("queued").close(); }

 private:
  static std::string_view status_for(Finish finish) {
    return finish == Finish::length || finish == Finish::content_filter ? "incomplete"
                                                                        : "completed";
  }

  JsonObject response(std::string_view status) const {
    const Json& asked = head.request.body;
    const auto echoed = [&](std::string_view name, std::string_view usual) {
      constexpr std::size_t max_echoed_bytes = 4096;  // Each keep-alive repeats it.
      const Json value = asked[name];
      return value.given() && value.raw().size() <= max_echoed_bytes ? value.raw() : usual;
    };
    JsonArray output;
    for (const std::string& item : status == "in_progress" ? std::vector<std::string>() : items_) {
      output.raw(item);
    }
    JsonObject object;
    object.text("id", std::string(response_id_prefix) + head.turn_id)
        .text("object", "response")
        .number("created_at", head.created_unix_s)
        .text("status", status)
        .text("model", head.model)
        .raw("output", output.close())
        .raw("parallel_tool_calls", echoed("parallel_tool_calls", "true"))
        .raw("tool_choice", echoed("tool_choice", R"("auto")"))
        .raw("tools", "[]")
        .text_or_null("previous_response_id", head.request.previous_response)
        .boolean("store", head.request.store == true);
    if (head.request.background) object.boolean("background", true);
    return object;
  }

  std::string ended(Finish finish, const Tally& tally) const {
    JsonObject object = response(status_for(finish));
    if (status_for(finish) == "incomplete") {
      const std::string_view reason =
          finish == Finish::length ? "max_output_tokens" : "content_filter";
      object.raw("incomplete_details", JsonObject().text("reason", reason).close());
    }
    return object.raw("usage", usage_json(tally)).raw("tazuna", summary_json(tally)).close();
  }

  std::string event(std::string_view name, JsonObject& members) {
    return named_event(name, members.number("sequence_number", sequence_++).close());
  }

  std::string lifecycle(std::string_view stage, std::string_view snapshot) {
    JsonObject members;
    return event(fmt::format("response.{}", stage), members.raw("response", snapshot));
  }

  std::string item_id(std::string_view prefix) const {
    return fmt::format("{}_{}_{}", prefix, head.turn_id, items_.size());
  }

  std::string item_event(std::string_view stage, std::string_view item) {
    JsonObject members;
    members.number("output_index", std::ssize(items_)).raw("item", item);
    return event(fmt::format("response.output_item.{}", stage), members);
  }

  std::string finish_item(std::string item) {
    std::string out = item_event("done", item);
    items_.push_back(std::move(item));
    return out;
  }

  std::string text_item(std::string_view status, std::string_view parts) const {
    JsonObject item;
    item.text("id", item_id(open_->id_prefix))
        .text("type", open_->item)
        .text("status", status)
        .raw(open_->list, parts);
    if (open_ == &answer_text) item.text("role", "assistant");
    if (open_ == &raw_thought) item.raw("summary", "[]");
    return item.close();
  }

  std::string part_event(std::string_view family, std::string_view stage, std::string_view key,
                         std::string_view json) {
    JsonObject members;
    members.text("item_id", item_id(open_->id_prefix))
        .number("output_index", std::ssize(items_))
        .number(fmt::format("{}_index", open_->list), 0)
        .raw(key, json);
    if (family == answer_text.text_events) members.raw("logprobs", "[]");
    return event(fmt::format("{}.{}", family, stage), members);
  }

  std::string text(const TextKind& kind, std::string_view more) {
    std::string out;
    if (more.empty()) return out;
    if (open_ != &kind) {
      out += close();
      open_ = &kind;
      out += item_event("added", text_item("in_progress", "[]"));
      out += part_event(kind.part_events, "added", "part", part_json(kind, ""));
    }
    text_ += more;
    return out.append(part_event(kind.text_events, "delta", "delta", json_string(more)));
  }

  std::string close() {
    if (!open_) return {};
    const std::string part = part_json(*open_, text_);
    std::string out = part_event(open_->text_events, "done", "text", json_string(text_));
    out += part_event(open_->part_events, "done", "part", part);
    out += finish_item(text_item("completed", JsonArray().raw(part).close()));
    open_ = nullptr;
    text_.clear();
    return out;
  }

  // How the client declared the tool that the model knows by this name.
  struct Declared {
    std::string_view space;
    std::string_view name;
    bool is_custom = false;
  };

  Declared declaration_of(std::string_view name) const {
    for (const Json& tool : head.request.body["tools"].children()) {
      const bool is_group = tool["type"].text() == "namespace";
      const std::string_view space = tool[is_group ? "name" : "namespace"].text();
      if (!name.starts_with(space)) continue;
      const std::string_view rest =
          space.empty() ? name : without_prefix(name.substr(space.size()), namespace_separator);
      for (const Json& inner : is_group ? tool["tools"].children() : std::vector{tool}) {
        if (inner["name"].text() == rest) return {space, rest, inner["type"].text() == "custom"};
      }
    }
    return {{}, name};
  }

  std::string call(const ToolCall& made, std::size_t index) {
    std::string out = close();
    const Declared tool = declaration_of(made.name);
    const std::string_view member = tool.is_custom ? custom_parameter : "arguments";
    const std::string value =
        tool.is_custom ? std::string(Json::parse_or_absent(made.arguments)[member].text())
                       : made.arguments;
    // A reference to it must tell which call it is.
    const std::string id =
        fmt::format("{}_{}_{}", tool.is_custom ? "ctc" : "fc", head.turn_id, index);
    const std::string_view type = tool.is_custom ? "custom_tool_call" : "function_call";
    const auto item = [&](std::string_view status, std::string_view so_far) {
      JsonObject object;
      object.text("id", id)
          .text("type", type)
          .text("status", status)
          .text("call_id", call_id(head.turn_id, index))
          .text("name", tool.name)
          .text(member, so_far);
      if (!tool.space.empty()) object.text("namespace", tool.space);
      return object.close();
    };
    out += item_event("added", item("in_progress", ""));
    for (const bool is_done : {false, true}) {
      JsonObject members;
      members.text("item_id", id)
          .number("output_index", std::ssize(items_))
          .text("name", tool.name)
          .text(is_done ? member : "delta", value);
      out += event(fmt::format("response.{}_{}.{}", type, member, is_done ? "done" : "delta"),
                   members);
    }
    return out.append(finish_item(item("completed", value)));
  }

  bool wants_summary_ = head.request.body["reasoning"]["summary"].given();
  std::vector<std::string> items_;  // those that are done
  const TextKind* open_ = nullptr;
  std::string text_;
  std::int64_t sequence_ = 0;
};

}  // namespace

std::unique_ptr<ReplyWriter> writer(const ReplyHead& head) {
  return std::make_unique<ResponseWriter>(head);
}

std::string queued(const ReplyHead& head) {
  return ResponseWriter(head).queued();
}

std::string with_status(std::string response, std::string_view status, const Json& error) {
  JsonObject changed;
  for (const Json& member : Json::parse_or_absent(std::move(response)).children()) {
    changed.raw(member.key(), member.key() == "status" ? json_string(status) : member.raw());
  }
  if (error.given()) {
    changed.raw(
        "error",
        JsonObject().forward("code", error["code"]).forward("message", error["message"]).close());
  }
  return changed.close();
}

}  // namespace tazuna::responses
