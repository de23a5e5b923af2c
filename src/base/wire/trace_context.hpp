#pragma once

#include <string>
#include <string_view>

namespace tazuna {

// W3C Trace Context, as a client sent it. Its ids are in hexadecimal, and empty if it sent none.
struct TraceContext {
  // Headers that break its rules are left out.
  static TraceContext parse(std::string_view traceparent, std::string_view tracestate);

  // The same, with a span of this turn's own inside the client's. Where the client began no trace,
  // the turn does.
  TraceContext with_span_for(std::string_view turn_id) const;
  // Whole lines, for an engine.
  std::string headers() const;

  std::string version = "00";
  std::string trace_id = {};
  std::string span_id = {};
  std::string flags = "01";
  std::string state = {};
  std::string parent_span_id = {};
};

}  // namespace tazuna
