#include "core/guard/text_calls.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/util/text.hpp"
#include "base/wire/json_strings.hpp"
#include "base/wire/json_writer.hpp"
#include "formats/clients/continue_dev.hpp"
#include "formats/reasoning/control_tokens.hpp"

namespace tazuna {
namespace {

constexpr std::size_t max_call_openings = 256;
constexpr std::size_t fence_length = 3;

// A tag opens a call only if a call's body follows. It may be defused, since that is undone later.
constexpr std::string_view markup_opening =
    R"(<\x{2060}?tool_call>\s*(?:\{\s*["']\w+["']\s*:\s*["'{]|<function=|[\w.-]+\s*<arg_key>))"
    R"(|<function=[\w.-]+>\s*(?:\{|<parameter=|</function>))"
    R"(|<\x{2060}?\|python_tag\|>\s*(?:\{|\w+\.call\())"
    R"(|<\x{2060}?\|tool_call\|>\s*\[\s*\{)"
    R"(|\[\x{2060}?TOOL_CALLS\]\s*(?:\[\s*\{|[\w.-]+(?:\{|\[ARGS\])))"
    R"(|<\x{2060}?｜tool▁calls?▁begin｜>(?:<|\w+<))";
const StreamPattern& opening(bool in_continue_syntax) {
  static const StreamPattern markup(markup_opening);
  static const StreamPattern either(
      fmt::format("{}|{}", markup_opening, continue_dev::call_opening));
  return in_continue_syntax ? either : markup;
}

bool is_markup(std::string_view call) {
  return call.starts_with('<') || call.starts_with('[');
}

// Hermes' JSON and Qwen's XML are read whole. Of other forms only the name is, so they never pass.
ToolCall take_markup_call(std::string_view& text) {
  static const Pattern end(R"(</function>(?:\s*</tool_call>)?|<\x{2060}?/tool_call>)");
  static const Pattern name(
      R"(\A(?:.*?"name"\s*:\s*"|<function=|[^>\]]*[>\]]\s*(?:<function=)?)([\w.-]+))");
  static const Pattern parameter(R"((?s)<parameter=[^>]*>.*?</parameter>)");
  const Span close = end.find(text).value_or(Span{text.size(), text.size()});
  const std::string_view body = text.substr(0, close.start);
  text.remove_prefix(close.end);

  Json json = Json::parse_or_absent(std::string(body.substr(body.find('>') + 1)));
  if (json.is(Json::Kind::array) && json.children().size() == 1) json = json.first();  // Granite's
  if (json.given()) return {std::string(json["name"].text()), std::string(json["arguments"].raw())};
  ToolCall call{std::string(name.capture(body).value_or("")), ""};
  if (close.start == close.end || !body.contains("<function=" + call.name + ">")) return call;

  JsonObject arguments;
  for (const Span span : parameter.find_all(body)) {
    const std::string_view it = span.of(body);
    const std::size_t value = it.find('>') + 1;
    arguments.raw(trim(Span{it.find('=') + 1, value - 1}.of(it)),
                  as_json_value(trim(Span{value, it.rfind('<')}.of(it))));
  }
  call.arguments = arguments.close();
  return call;
}

// Its opening ends in the tool's name. No more of it is read, so it never passes.
ToolCall take_own_call(std::string_view& text, std::size_t opening_bytes) {
  static const Pattern name(R"(([\w-]+)\z)");
  ToolCall call{std::string(name.capture(text.substr(0, opening_bytes)).value_or("")), ""};
  text.remove_prefix(opening_bytes);
  return call;
}

bool client_has(const Guards& guards, const std::string& name) {
  return contains(guards.withheld_tools, name) ||
         std::ranges::count(guards.callable, name, &DeclaredTool::name) > 0;
}

bool is_mid_sentence(std::string_view before, std::string_view after) {
  before = trim_end(before, " \t");
  after = trim_start(after, " \t");
  return !before.empty() && !before.ends_with('\n') && !after.empty() && !after.starts_with('\n');
}

}  // namespace

void TextCalls::CodeWatch::end_run(std::size_t length) {
  if (open_run_ == 0) {
    open_run_ = length;
    in_fence_ = length >= fence_length && run_begins_line_;
  } else if (in_fence_ ? length >= open_run_ && run_begins_line_ : length == open_run_) {
    open_run_ = 0;
  }
}

bool TextCalls::CodeWatch::is_in_code(std::string_view text, std::size_t place) {
  constexpr std::string_view before_fence = " \t>-*.0123456789";  // in a list or a quotation
  for (; read_ <= place; ++read_) {
    const char c = text[read_];
    if (c == '`' || (c == '~' && (line_is_blank_ || run_ > 0))) {
      if (run_++ == 0) run_begins_line_ = line_is_blank_;
    } else if (run_ > 0) {
      end_run(std::exchange(run_, 0));
    }
    if (c == '\n' && !in_fence_) open_run_ = 0;
    if (c == '\n') line_start_ = read_ + 1;
    line_is_blank_ = c == '\n' || (line_is_blank_ && before_fence.contains(c));
  }
  const std::string_view line = text.substr(line_start_);
  return open_run_ > 0 || (line_start_ > 0 && (line.starts_with("    ") || line.starts_with('\t')));
}

void TextCalls::clear() {
  TextCalls fresh(in_continue_syntax_, lead_in_.text());
  fresh.own_opening_ = std::move(own_opening_);
  *this = std::move(fresh);
}

// A common form goes first where both begin, since it can be read whole.
TextCalls::Opening TextCalls::next_opening(std::string_view answer, std::size_t from,
                                           bool whole) const {
  const auto start_of = [](const StreamPattern::Found& it) {
    return it.match ? it.match->start : it.open_from;
  };
  const auto common = opening(in_continue_syntax_).find(answer, from, whole);
  if (own_opening_) {
    const auto own = own_opening_->find(answer, from, whole);
    if (start_of(own) < start_of(common)) return {own, Form::own_markup};
  }
  const bool is_block = common.match && !is_markup(common.match->of(answer));
  return {common, is_block ? Form::continue_block : Form::common_markup};
}

ToolCall TextCalls::take_call(Form form, std::string_view& text, std::size_t opening_bytes) {
  switch (form) {
    case Form::common_markup: return take_markup_call(text);
    case Form::own_markup: return take_own_call(text, opening_bytes);
    case Form::continue_block: return continue_dev::take_call(text);
  }
  std::unreachable();
}

std::size_t TextCalls::clear_bytes(std::string_view answer) {
  answer = lead_in_.before(answer);
  while (!holding_ && clear_ < answer.size()) {
    const auto [found, form] = next_opening(answer, clear_, false);
    const auto [match, open_from] = found;
    if (!match) {
      clear_ = open_from;
      break;
    }
    holding_ = form == Form::continue_block || !code_.is_in_code(answer, match->start);
    clear_ = match->start + (holding_ ? 0 : 1);
  }
  return clear_ - std::min(clear_, lead_in_.size());
}

void TextCalls::cut_held(std::string& answer) {
  const std::size_t kept = std::min(std::max(clear_bytes(answer), released_), answer.size());
  answer.resize(kept);
  // What comes next could make a call of text that was sent, so it is all read again.
  clear();
  released_ = kept;
}

std::vector<TextCall> TextCalls::calls_in(std::string_view written, const Guards& guards) const {
  const std::string whole = lead_in_.text().append(written);
  const std::string_view answer = whole;
  std::vector<TextCall> calls;
  CodeWatch code;
  std::size_t end_of_calls = 0;
  std::size_t from = std::min(clear_, answer.size());
  for (std::size_t seen = 0;; ++seen) {
    const auto [found, form] = next_opening(answer, from, true);
    const auto match = found.match;
    if (!match) return calls;
    if (seen == max_call_openings) return {{.call = {"(too many)", ""}}};
    from = match->start + 1;
    std::string_view rest = answer.substr(match->start);
    const bool markup = form != Form::continue_block;
    if (markup && code.is_in_code(answer, match->start)) continue;

    ToolCall call = take_call(form, rest, match->end - match->start);
    // An example, a field called tool_name, or part of another call is harmless unless the client
    // has such a tool.
    const bool is_inside = match->start < end_of_calls;
    const std::string_view before = answer.substr(0, match->start);
    const bool is_field = answer[match->start] != '`' && call.arguments == "{}" &&
                          !before.empty() && !before.ends_with('\n');
    const bool is_example = markup ? is_mid_sentence(before, rest) : is_field;
    const std::size_t end = answer.size() - rest.size();
    end_of_calls = std::max(end_of_calls, end);
    if ((is_inside || is_example) && !client_has(guards, call.name)) continue;

    calls.push_back({std::move(call)});
    // Defused markup was copied from a message, so it is a quotation.
    const bool is_quoted = match->of(answer).contains(defuser);
    const bool is_unsent = match->start >= lead_in_.size() + released_;
    if (markup && is_unsent && !is_inside && !is_example && !is_quoted) {
      calls.back().markup = Span{match->start - lead_in_.size(), end - lead_in_.size()};
    }
  }
}

}  // namespace tazuna
