#pragma once

#include <string>
#include <string_view>

#include "base/chat/ledger.hpp"

// Turns as OpenTelemetry spans, in OTLP's protobuf encoding. They hold no text of a request or
// reply.

namespace tazuna {

// Adds the turn's span, with its waits, legs and internal turns as children. The row needs its
// trace_id and span_id.
void append_spans(std::string& spans, const LedgerRow& row);
// The body for POST /v1/traces.
std::string export_request(std::string_view spans);

}  // namespace tazuna
