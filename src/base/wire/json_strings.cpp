#include "base/wire/json_strings.hpp"

#include "base/util/text.hpp"
#include "base/wire/pattern.hpp"

namespace tazuna {

std::string change_strings(std::string_view json,
                           const std::function<std::string(std::string_view)>& change) {
  static const Pattern string_literal(R"("(?:[^"\\]|\\.)*")");
  std::string changed;
  std::size_t copied = 0;
  for (const Span span : string_literal.find_all(json)) {
    const std::string_view literal = span.of(json);
    const Json unescaped =
        literal.contains('\\') ? Json::parse_or_absent(std::string(literal)) : Json();
    const std::string_view before =
        unescaped.given() ? unescaped.text() : literal.substr(1, literal.size() - 2);
    if (const std::string after = change(before); after != before) {
      append_json_string(changed.append(Span{copied, span.start}.of(json)), after);
      copied = span.end;
    }
  }
  return changed.append(json.substr(copied));
}

std::string as_json_value(std::string_view text) {
  const Json parsed = Json::parse_or_absent(std::string(text));
  return parsed.given() ? std::string(parsed.raw()) : json_string(text);
}

}  // namespace tazuna
