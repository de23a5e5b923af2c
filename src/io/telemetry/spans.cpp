#include "io/telemetry/spans.hpp"

#include <fmt/core.h>

#include <boost/algorithm/hex.hpp>
#include <protozero/pbf_writer.hpp>

#include "base/util/digest.hpp"

namespace tazuna {
namespace {

using Protobuf = protozero::pbf_writer;

// The numbers of OTLP's fields, named for their message.
namespace field {
constexpr protozero::pbf_tag_type request_resource_spans = 1;
constexpr protozero::pbf_tag_type resource_spans_resource = 1;
constexpr protozero::pbf_tag_type resource_spans_scope_spans = 2;
constexpr protozero::pbf_tag_type resource_attributes = 1;
constexpr protozero::pbf_tag_type scope_spans_scope = 1;
constexpr protozero::pbf_tag_type scope_spans_spans = 2;
constexpr protozero::pbf_tag_type scope_name = 1;
constexpr protozero::pbf_tag_type span_trace_id = 1;
constexpr protozero::pbf_tag_type span_id = 2;
constexpr protozero::pbf_tag_type span_parent_id = 4;
constexpr protozero::pbf_tag_type span_name = 5;
constexpr protozero::pbf_tag_type span_kind = 6;
constexpr protozero::pbf_tag_type span_start = 7;
constexpr protozero::pbf_tag_type span_end = 8;
constexpr protozero::pbf_tag_type span_attributes = 9;
constexpr protozero::pbf_tag_type span_status = 15;
constexpr protozero::pbf_tag_type status_code = 3;
constexpr protozero::pbf_tag_type pair_key = 1;
constexpr protozero::pbf_tag_type pair_value = 2;
constexpr protozero::pbf_tag_type value_string = 1;
constexpr protozero::pbf_tag_type value_int = 3;
constexpr protozero::pbf_tag_type value_array = 5;
constexpr protozero::pbf_tag_type array_values = 1;
}  // namespace field

enum class SpanKind : std::uint8_t { internal = 1, server = 2, client = 3 };
constexpr std::int32_t status_error = 2;
constexpr std::size_t span_id_bytes = 8;

void add_text(Protobuf& message, protozero::pbf_tag_type tag, std::string_view text) {
  message.add_string(tag, text.data(), text.size());
}

template <typename WriteValue>
void add_pair(Protobuf& parent, protozero::pbf_tag_type tag, std::string_view key,
              WriteValue write) {
  Protobuf pair(parent, tag);
  add_text(pair, field::pair_key, key);
  Protobuf value(pair, field::pair_value);
  write(value);
}

struct SpanHead {
  std::string id;  // these two as bytes
  std::string parent_id;
  std::string name;
  SpanKind kind;
  Duration start;  // from the turn's arrival
  Duration took;
};

// One span, which is whole once this is destroyed.
class SpanWriter {
 public:
  SpanWriter(Protobuf& spans, const LedgerRow& row, const SpanHead& head)
      : span_(spans, field::scope_spans_spans) {
    const auto unix_ns = [&](Duration age) {
      return static_cast<std::uint64_t>(
          std::chrono::nanoseconds(Duration(row.arrived_unix_ms) + age).count());
    };
    span_.add_bytes(field::span_trace_id, boost::algorithm::unhex(row.trace_id));
    span_.add_bytes(field::span_id, head.id);
    span_.add_bytes(field::span_parent_id, head.parent_id);
    span_.add_string(field::span_name, head.name);
    span_.add_enum(field::span_kind, std::to_underlying(head.kind));
    span_.add_fixed64(field::span_start, unix_ns(head.start));
    span_.add_fixed64(field::span_end, unix_ns(head.start + head.took));
  }

  // An empty text, or a number that is not known, is left out.
  SpanWriter& with(std::string_view key, std::string_view text) {
    if (!text.empty())
      add(key, [&](Protobuf& value) { add_text(value, field::value_string, text); });
    return *this;
  }
  SpanWriter& with(std::string_view key, std::optional<std::int64_t> number) {
    if (number) add(key, [&](Protobuf& value) { value.add_int64(field::value_int, *number); });
    return *this;
  }
  void add_list_of_one(std::string_view key, std::string_view text) {
    add(key, [&](Protobuf& value) {
      Protobuf array(value, field::value_array);
      Protobuf item(array, field::array_values);
      add_text(item, field::value_string, text);
    });
  }
  void mark_failed() {
    Protobuf(span_, field::span_status).add_enum(field::status_code, status_error);
  }

 private:
  template <typename WriteValue>
  void add(std::string_view key, WriteValue write) {
    add_pair(span_, field::span_attributes, key, write);
  }

  Protobuf span_;
};

std::string_view operation_of(std::string_view path) {
  if (path.contains("embed")) return "embeddings";
  if (path.contains("rerank")) return "rerank";
  if (path.contains("token")) return "tokenize";
  return path == "/v1/completions" || path == "/api/generate" ? "text_completion" : "chat";
}

void add_turn_span(Protobuf& spans, const LedgerRow& row, const std::string& id) {
  const Tally& tally = row.tally;
  const std::string_view operation = operation_of(row.path);
  // A model that the gateway does not know is only the client's text.
  const std::string model = row.was_planned ? row.requested_model : "";
  SpanWriter span(spans, row,
                  {id,
                   boost::algorithm::unhex(row.parent_span_id),
                   fmt::format("{}{}{}", operation, model.empty() ? "" : " ", model),
                   SpanKind::server,
                   {},
                   row.took});
  span.with("gen_ai.operation.name", operation)
      .with("gen_ai.provider.name", "tazuna")
      .with("gen_ai.request.model", model)
      .with("gen_ai.response.model", row.was_planned ? row.model : "")
      .with("gen_ai.response.id", row.id)
      .with("gen_ai.usage.input_tokens", tally.prompt_tokens)
      .with("gen_ai.usage.output_tokens", tally.output_tokens())
      .with("gen_ai.usage.reasoning.output_tokens", tally.thinking_tokens)
      .with("gen_ai.usage.cache_read.input_tokens", tally.cached_tokens)
      .with("url.path", row.path)
      .with("user.name", row.user)
      .with("enduser.id", row.end_user)
      .with("error.type", row.error)
      .with("tazuna.team", row.team)
      .with("tazuna.profile", row.profile)
      .with("tazuna.priority", priority_names.of(row.priority))
      .with("tazuna.status", name_of(row.status))
      .with("tazuna.thought_end", name_of(tally.thought_end))
      .with("tazuna.first_token_ms",
            tally.first_token.transform([](Duration it) { return it.count(); }));
  if (row.finish) span.add_list_of_one("gen_ai.response.finish_reasons", name_of(*row.finish));
  // As for any server's span, a request that was refused is no error of the server's.
  if (row.status == Status::failed) span.mark_failed();
}

}  // namespace

void append_spans(std::string& spans, const LedgerRow& row) {
  Protobuf list(spans);
  const std::string id = boost::algorithm::unhex(row.span_id);
  add_turn_span(list, row, id);

  int children = 0;
  const auto child = [&](std::string name, SpanKind kind, const auto& part) {
    const std::string own_id =
        sha256(fmt::format("{} {}", row.id, ++children)).substr(0, span_id_bytes);
    return SpanWriter(list, row, {own_id, id, std::move(name), kind, part.start, part.took});
  };
  for (const Wait& wait : row.waits) {
    const std::string_view cause = wait_cause_names.of(wait.cause);
    child(fmt::format("wait {}", cause), SpanKind::internal, wait).with("tazuna.wait.cause", cause);
  }
  // Only the turn's span has gen_ai.usage, since tools add that up over a trace.
  for (const LegRecord& leg : row.tally.legs) {
    SpanWriter span = child("leg " + leg.engine, SpanKind::client, leg);
    span.with("tazuna.engine", leg.engine)
        .with("tazuna.leg.end", name_of(leg.end))
        .with("tazuna.leg.tokens", leg.tokens);
    if (leg.end == LegEnd::failed) span.mark_failed();
  }
  for (const InternalRecord& call : row.internal) {
    child(call.purpose + ' ' + call.model, SpanKind::client, call)
        .with("gen_ai.request.model", call.model)
        .with("tazuna.outcome", call.outcome);
  }
}

std::string export_request(std::string_view spans) {
  std::string scope_spans;
  {
    Protobuf all(scope_spans);
    Protobuf(all, field::scope_spans_scope).add_string(field::scope_name, "tazuna");
  }
  scope_spans += spans;

  std::string body;
  {
    Protobuf request(body);
    Protobuf resource_spans(request, field::request_resource_spans);
    {
      Protobuf resource(resource_spans, field::resource_spans_resource);
      for (const auto& [key, text] :
           {std::pair{"service.name", "tazuna"}, {"service.version", TAZUNA_VERSION}}) {
        add_pair(resource, field::resource_attributes, key,
                 [&](Protobuf& value) { value.add_string(field::value_string, text); });
      }
    }
    resource_spans.add_message(field::resource_spans_scope_spans, scope_spans);
  }
  return body;
}

}  // namespace tazuna
