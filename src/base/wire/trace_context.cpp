#include "base/wire/trace_context.hpp"

#include <fmt/core.h>

#include "base/util/digest.hpp"
#include "base/util/text.hpp"
#include "base/wire/pattern.hpp"

namespace tazuna {
namespace {

constexpr std::size_t trace_id_digits = 32;
constexpr std::size_t span_id_digits = 16;

}  // namespace

TraceContext TraceContext::parse(std::string_view traceparent, std::string_view tracestate) {
  static const Pattern valid_parent(R"(\A[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}\z)");
  static const Pattern invalid_parent(R"(\Aff|-0{32}-|-0{16}-)");
  static const Pattern valid_state(R"(\A[ -~]{1,512}\z)");
  if (traceparent.empty() || !valid_parent.found_in(traceparent) ||
      invalid_parent.found_in(traceparent)) {
    return {};
  }
  const auto take = [&](std::size_t digits) {
    const std::string_view field = traceparent.substr(0, digits);
    traceparent = without_prefix(traceparent.substr(digits), "-");
    return std::string(field);
  };
  return {.version = take(2),
          .trace_id = take(trace_id_digits),
          .span_id = take(span_id_digits),
          .flags = take(2),
          .state = std::string(valid_state.found_in(tracestate) ? tracestate : "")};
}

TraceContext TraceContext::with_span_for(std::string_view turn_id) const {
  const std::string digits = hex(sha256(turn_id));
  TraceContext own = *this;
  if (trace_id.empty()) own.trace_id = digits.substr(0, trace_id_digits);
  own.span_id = digits.substr(trace_id_digits, span_id_digits);
  own.parent_span_id = span_id;
  return own;
}

std::string TraceContext::headers() const {
  if (trace_id.empty()) return "";
  return fmt::format("traceparent: {}-{}-{}-{}\r\n{}", version, trace_id, span_id, flags,
                     state.empty() ? "" : fmt::format("tracestate: {}\r\n", state));
}

}  // namespace tazuna
