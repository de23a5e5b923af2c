#include "formats/engine/engine_error.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/util/text.hpp"

namespace tazuna {
namespace {

constexpr std::size_t max_quoted_bytes = 300;

bool says_too_long(std::string_view message) {
  return says(message, {"context length", "context size", "context window", "maximum model length",
                        "max_model_len"});
}

bool looks_like_address(std::string_view word) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  int dots_between_digits = 0;
  for (std::size_t i = 1; i + 1 < word.size(); ++i) {
    if (word[i] == '.' && is_digit(word[i - 1]) && is_digit(word[i + 1])) ++dots_between_digits;
  }
  return dots_between_digits >= 3 || word.contains("://") || word.contains("::");
}

bool is_secret(std::string_view word, const EngineSettings& engine) {
  const EngineUrl& url = engine.url;
  const std::string port = url.server.port == 0 ? "" : std::to_string(url.server.port);
  const std::array<std::string_view, 4> secrets = {engine.key, url.server.host, port,
                                                   url.socket_path};
  return looks_like_address(word) || std::ranges::any_of(secrets, [&](std::string_view secret) {
           return !secret.empty() && word.contains(secret);
         });
}

// The engine's own words repeat the output, which may be hidden or filtered.
Ending unparsed_by_engine(const Prompt& prompt) {
  if (!prompt.wants_json()) return unreadable_output("output that its engine cannot parse");
  // Under a grammar that works, the model could not have written it.
  return {
      .kind = Ending::Kind::unsupported,
      .error = invalid_field("response_format",
                             "the engine could not make a grammar of this schema, and then "
                             "could not parse what the model wrote; take out any large "
                             "maxLength or maxItems, and any pattern with an escape such as \\d")};
}

}  // namespace

bool says(std::string_view message, std::initializer_list<std::string_view> phrases) {
  const std::string start = lowercase(utf8_head(message, max_quoted_bytes));
  return std::ranges::any_of(phrases, [&](std::string_view it) { return start.contains(it); });
}

bool begins_with(std::string_view message, std::initializer_list<std::string_view> phrases) {
  const std::string start = lowercase(utf8_head(message, max_quoted_bytes));
  return std::ranges::any_of(phrases, [&](std::string_view it) { return start.starts_with(it); });
}

// Error bodies come in four shapes.
std::string_view message_of(const Json& body) {
  for (const Json& place :
       {body["error"]["message"], body["error"], body["message"], body["detail"]}) {
    if (!place.text().empty()) return place.text();
  }
  return {};
}

std::string scrub(std::string_view text, const EngineSettings& engine) {
  std::string clean;
  while (!(text = trim_start(text)).empty() && clean.size() < max_quoted_bytes) {
    const std::string_view word = text.substr(0, text.find_first_of(whitespace));
    text.remove_prefix(word.size());
    if (!clean.empty()) clean += ' ';
    clean += is_secret(word, engine) ? "[hidden]" : utf8_head(word, max_quoted_bytes);
  }
  return clean;
}

Ending prompt_too_long(std::optional<Tokens> context) {
  // Each agent looks for one of the three phrases here, and then compacts its history.
  const std::string size = context ? fmt::format(" of {} tokens", *context) : "";
  return {
      .kind = Ending::Kind::too_long,
      .error = {ErrorCode::context_length_exceeded,
                fmt::format("messages: the prompt is too long for this model's maximum context "
                            "length{} (context_length_exceeded). Send fewer or shorter messages.",
                            size),
                "messages"}};
}

Error key_refused(const EngineSettings& engine) {
  return {ErrorCode::engine_refused_key,
          fmt::format("Engine {0} refused the gateway's key. The operator must correct "
                      "engines.{0}.key, or --engine-key.",
                      engine.name)};
}

Ending overloaded(const EngineSettings& engine) {
  return Ending::failure(
      {ErrorCode::engine_unavailable,
       fmt::format("Engine {} is overloaded, asleep or loading. Send the request again later; the "
                   "operator must wake the engine, or lower its slots.",
                   engine.name)},
      FailureCause::overload);
}

Ending unreadable_output(std::string_view what) {
  return {.kind = Ending::Kind::unreadable,
          .error = {.code = ErrorCode::no_answer,
                    .message = fmt::format("The model wrote {}, and did not put it right. Ask for "
                                           "less at once, or simplify the tools' schemas.",
                                           what),
                    .is_final = true}};
}

Ending read_engine_error(int status, const Json& body, const LegContext& context, bool may_quote) {
  if (status == 401 || status == 403) return Ending::failure(key_refused(context.engine));
  const std::string_view message = message_of(body);
  const Blame blame = adapter_for(context.kind).blame(message);
  if (blame == Blame::model) return unparsed_by_engine(context.prompt);
  if (blame == Blame::by_status && (status == 429 || status == 503))
    return overloaded(context.engine);
  if (blame == Blame::upstream_name) status = 404;
  const bool invalid = status == 400 || status == 413 || status == 422 || blame == Blame::request;
  if (invalid && says_too_long(message)) return prompt_too_long(context.context_size);

  const std::string quote = may_quote && !message.empty()
                                ? fmt::format(" It said: {}", scrub(message, context.engine))
                                : "";
  if (invalid) {
    return {.kind = Ending::Kind::refused,
            .error = {ErrorCode::invalid_request,
                      "The engine refused the request; correct it and send it again." + quote}};
  }
  if (status == 404) {
    return Ending::failure({ErrorCode::unknown_upstream,
                            fmt::format("Engine {} does not know the model. The operator must "
                                        "check its upstream name and the engine's URL.{}",
                                        context.engine.name, quote)});
  }
  return Ending::failure({ErrorCode::engine_failed,
                          fmt::format("Engine {} failed on this request with status {}. Send it "
                                      "again; the engine's log has the cause.{}",
                                      context.engine.name, status, quote)},
                         blame == Blame::engine ? FailureCause::engine : FailureCause::unknown);
}

Ending read_error_frame(const Json& frame, const LegContext& context, bool may_quote,
                        bool follows_output) {
  const auto code = (frame["error"].given() ? frame["error"]["code"] : frame["code"]).integer();
  const Blame blame = adapter_for(context.kind).blame(message_of(frame));
  // Whatever it says, an error after output is no mistake in the request.
  if (follows_output && blame == Blame::request) return read_engine_error(500, {}, context, false);
  int status = 500;
  if (code == 400 && !follows_output && blame != Blame::engine) status = 400;
  if (code == 429 || code == 503) status = 503;
  return read_engine_error(status, frame, context, may_quote && !follows_output);
}

}  // namespace tazuna
