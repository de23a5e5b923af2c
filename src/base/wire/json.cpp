#include "base/wire/json.hpp"

#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "base/util/text.hpp"

namespace tazuna {

struct Json::Document {
  std::string source;
  // The strings that had escapes. It is as long as the source, so it never has to move.
  std::unique_ptr<std::uint8_t[]> unescaped;  // NOLINT(modernize-avoid-c-arrays): not zeroed
  std::vector<Node> nodes;
};

namespace {

constexpr std::size_t max_kept_parser_bytes = std::size_t{1} << 20;
constexpr std::size_t usual_bytes_per_value = 12;
constexpr std::size_t max_reserved_values = 4096;
constexpr std::size_t max_keys_compared_in_pairs = 16;
constexpr std::string_view bad_escape = "a string holds an unknown escape";
static_assert(json_padding >= simdjson::SIMDJSON_PADDING);

thread_local simdjson::ondemand::parser shared_parser;

bool is_blank(char c) {
  return c == ' ' || c == '\n' || c == '\t' || c == '\r';
}

// The UTF-16 unit of the \uXXXX escape at `at`, or 0 if there is none.
unsigned escaped_unit(std::string_view text, std::size_t at) {
  if (at + 6 > text.size() || text.substr(at, 2) != "\\u") return 0;
  unsigned unit = 0;
  std::from_chars(text.data() + at + 2, text.data() + at + 6, unit, 16);
  return unit;
}

// JavaScript clients send these after cutting a string, and no tokenizer takes them.
void replace_lone_surrogates(std::string& text) {
  const auto is_high = [](unsigned unit) { return unit >> 10 == 0xD800 >> 10; };
  const auto is_low = [](unsigned unit) { return unit >> 10 == 0xDC00 >> 10; };
  for (auto at = text.find('\\'); at != std::string::npos; at = text.find('\\', at + 2)) {
    const unsigned unit = escaped_unit(text, at);
    if (is_high(unit) && is_low(escaped_unit(text, at + 6))) {
      at += 6;
    } else if (is_high(unit) || is_low(unit)) {
      text.replace(at + 2, 4, "fffd");
    }
  }
}

}  // namespace

// Visits every value, because simdjson's on-demand API does not validate what it skips.
class Json::Reader {
 public:
  explicit Reader(Document& document) : document_(document) {}

  // The source is an array or an object. Returns what is wrong with it, or nothing.
  std::string read() {
    simdjson::ondemand::parser large_parser;
    std::string& source = document_.source;
    auto& parser = source.size() > max_kept_parser_bytes ? large_parser : shared_parser;
    source.reserve(source.size() + simdjson::SIMDJSON_PADDING);
    document_.nodes.clear();
    parser_ = &parser;
    document_.nodes.reserve(std::min(source.size() / usual_bytes_per_value, max_reserved_values));

    simdjson::ondemand::document parsed;
    simdjson::ondemand::value root;
    if (check(parser.iterate(source.data(), source.size(), source.capacity()).get(parsed)) &&
        check(parsed.get_value().get(root)) && read_value(root, {}, 0, 0) &&
        document_.nodes[0].raw.size() != trim(source).size()) {
      problem_ = "more text follows the value";
    }
    return problem_;
  }

 private:
  bool refuse(std::string problem) {
    problem_ = std::move(problem);
    return false;
  }

  bool check(simdjson::error_code error) { return error == simdjson::SUCCESS || refuse(error); }

  bool refuse(simdjson::error_code error) {
    if (error == simdjson::UTF8_ERROR) return refuse("it is not UTF-8");
    if (error == simdjson::UNESCAPED_CHARS) return refuse("a string holds a raw line break or tab");
    if (error == simdjson::STRING_ERROR) return refuse(std::string(bad_escape));
    return refuse("a quote, comma, colon, bracket or value is missing or misplaced");
  }

  bool unescape(simdjson::ondemand::raw_json_string spelled, std::string_view& text) {
    if (!free_space_) {
      document_.unescaped.reset(new std::uint8_t[document_.source.size() + json_padding]);
      free_space_ = document_.unescaped.get();
    }
    return check(parser_->unescape(spelled, free_space_).get(text));
  }

  // NOLINTBEGIN(misc-no-recursion): max_json_depth bounds it.
  bool read_value(simdjson::ondemand::value value, std::string_view key, std::size_t parent,
                  int depth) {
    auto& nodes = document_.nodes;
    if (depth > max_json_depth) return refuse(fmt::format("it nests over {} deep", max_json_depth));
    if (nodes.size() >= max_json_values) {
      return refuse(fmt::format("it holds over {} values", max_json_values));
    }
    const std::size_t index = nodes.size();
    std::string_view token = value.raw_json_token();
    while (!token.empty() && is_blank(token.back())) token.remove_suffix(1);
    nodes.push_back({token, key, {}, 1, static_cast<std::uint32_t>(index - parent), Kind::absent});

    if (token == "{") {
      return read_members(value, index, depth + 1) && close(index, Kind::object) &&
             keys_differ(index);
    }
    if (token == "[") return read_elements(value, index, depth + 1) && close(index, Kind::array);
    return read_scalar(value, nodes[index]);
  }

  bool read_members(simdjson::ondemand::value value, std::size_t parent, int depth) {
    simdjson::ondemand::object object;
    if (!check(value.get_object().get(object))) return false;
    for (auto member : object) {
      simdjson::ondemand::field field;
      if (!check(std::move(member).get(field))) return false;
      const char* start = field.key().raw();
      const char* end = start;
      while (*end != '"' && *end != '\\') ++end;  // The parser has seen a closing quote.
      std::string_view key(start, end);
      if (*end == '\\' && !unescape(field.key(), key)) return false;
      if (!read_value(field.value(), key, parent, depth)) return false;
    }
    return true;
  }

  bool read_elements(simdjson::ondemand::value value, std::size_t parent, int depth) {
    simdjson::ondemand::array array;
    if (!check(value.get_array().get(array))) return false;
    for (auto element : array) {
      simdjson::ondemand::value child;
      if (!check(element.get(child)) || !read_value(child, {}, parent, depth)) return false;
    }
    return true;
  }
  // NOLINTEND(misc-no-recursion)

  bool read_scalar(simdjson::ondemand::value value, Node& node) {
    read_up_to_ = node.raw.data() + node.raw.size();
    if (node.raw.starts_with('"')) {
      node.kind = Kind::string;
      node.text = node.raw.substr(1, node.raw.size() - 2);
      simdjson::ondemand::raw_json_string spelled;
      if (!check(value.get_raw_json_string().get(spelled))) return false;
      if (node.text.contains('\\')) return unescape(spelled, node.text);
    } else if (node.raw == "null") {
      node.kind = Kind::null;
    } else if (node.raw == "true" || node.raw == "false") {
      node.kind = Kind::boolean;
    } else {
      node.kind = Kind::number;
      return check(value.get_double().error());  // As a double, so that a 24-digit integer passes.
    }
    return true;
  }

  // Stretches a container's slice to the bracket after its last child.
  bool close(std::size_t index, Kind kind) {
    Node& node = document_.nodes[index];
    const char* end = document_.source.data() + document_.source.size();
    const char* after = index + 1 == document_.nodes.size() ? node.raw.data() + 1 : read_up_to_;
    const char* bracket = std::find_if_not(after, end, is_blank);
    if (bracket == end) return check(simdjson::TAPE_ERROR);
    read_up_to_ = bracket + 1;
    node.raw = {node.raw.begin(), read_up_to_};
    node.size = static_cast<std::uint32_t>(document_.nodes.size() - index);
    node.kind = kind;
    return true;
  }

  bool keys_differ(std::size_t index) {
    const auto& nodes = document_.nodes;
    const auto twice = [&](std::string_view key) {
      return refuse(fmt::format("the key {} stands twice", in_quotes(key)));
    };
    std::vector<std::string_view> later;
    std::size_t count = 0;
    for (std::size_t i = index + 1; i < nodes.size(); i += nodes[i].size) {
      if (++count > max_keys_compared_in_pairs) {
        later.push_back(nodes[i].key);
        continue;
      }
      for (std::size_t j = i + nodes[i].size; j < nodes.size(); j += nodes[j].size) {
        if (nodes[j].key == nodes[i].key) return twice(nodes[i].key);
      }
    }
    std::ranges::sort(later);
    const auto found = std::ranges::adjacent_find(later);
    return found == later.end() || twice(*found);
  }

  Document& document_;
  const simdjson::ondemand::parser* parser_ = nullptr;
  std::uint8_t* free_space_ = nullptr;
  const char* read_up_to_ = nullptr;
  std::string problem_;
};

std::expected<Json, std::string> Json::parse(std::string text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  const std::string_view trimmed = trim(text);
  if (trimmed.empty()) return std::unexpected("it is empty");
  // simdjson has another API for a scalar at the root. In brackets it needs none.
  const bool scalar = !trimmed.starts_with('{') && !trimmed.starts_with('[');
  if (scalar) text = "[" + text + "]";

  auto document = std::make_shared<Document>();
  document->source = std::move(text);
  std::string problem = Reader(*document).read();
  if (problem == bad_escape) {
    replace_lone_surrogates(document->source);
    problem = Reader(*document).read();
  }
  if (!problem.empty()) return std::unexpected(problem);
  if (scalar && document->nodes.size() != 2) return std::unexpected("more text follows the value");
  // Prose has far fewer values than were reserved, and a request is kept as long as its stream.
  if (document->nodes.size() < document->nodes.capacity() / 4) document->nodes.shrink_to_fit();
  const Node* root = &document->nodes[scalar ? 1 : 0];
  return Json({std::move(document), root});
}

Json Json::parse_or_absent(std::string text) {
  return parse(std::move(text)).value_or(Json());
}

Json Json::of(std::string_view text) {
  return parse_or_absent(json_string(text));
}

std::optional<bool> Json::boolean() const {
  if (!is(Kind::boolean)) return std::nullopt;
  return raw() == "true";
}

std::optional<std::int64_t> Json::integer() const {
  if (!is(Kind::number)) return std::nullopt;
  std::string_view digits = raw();
  if (digits.ends_with(".0")) digits.remove_suffix(2);  // Some clients have only floats.
  return parse_integer(digits);
}

std::optional<double> Json::number() const {
  if (!is(Kind::number)) return std::nullopt;
  double value = 0;
  std::from_chars(raw().begin(), raw().end(), value);
  return value;
}

std::string Json::path() const {
  std::string path;
  for (const Node* it = &node(); it->distance > 0; it -= it->distance) {
    const Node* parent = it - it->distance;
    std::size_t position = 0;
    for (const Node* sibling = parent + 1; sibling != it; sibling += sibling->size) ++position;
    path.insert(0, parent->kind == Kind::array ? fmt::format("[{}]", position)
                                               : fmt::format(".{}", it->key));
  }
  return path.substr(path.starts_with('.') ? 1 : 0);
}

Json Json::operator[](std::string_view name) const {
  if (!is(Kind::object)) return {};
  const Node* nodes = node_.get();
  for (std::size_t i = 1; i < nodes->size; i += nodes[i].size) {
    if (nodes[i].key == name) return at(i);
  }
  return {};
}

std::vector<Json> Json::children() const {
  std::vector<Json> found;
  for (std::size_t i = 1; i < node().size; i += found.back().node().size) found.push_back(at(i));
  return found;
}

Json Json::first() const {
  return node().size > 1 ? at(1) : Json();
}

std::vector<Json> Json::values() const {
  std::vector<Json> found;
  found.reserve(node().size);
  for (std::size_t i = 0; i < node().size; ++i) found.push_back(at(i));
  return found;
}

}  // namespace tazuna
