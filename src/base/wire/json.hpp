#pragma once

#include <cstddef>
#include <cstdint>
#include <expected>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tazuna {

inline constexpr int max_json_depth = 128;
inline constexpr std::size_t max_json_values = 1'000'000;
// A text with this much spare capacity is parsed without being copied.
inline constexpr std::size_t json_padding = 64;

// One value of a validated JSON text. It shares ownership of that text, so what policy leaves
// alone is forwarded as raw(): key order and the spelling of numbers survive.
//
// Reading never fails. A missing member is an absent Json, whose text is empty.
class Json {
 public:
  enum class Kind : std::uint8_t { absent, null, boolean, number, string, array, object };

  Json() = default;

  // Refuses duplicate keys, since the gateway and an engine could each read a different one.
  // Skips a BOM, and turns a lone surrogate into U+FFFD.
  static std::expected<Json, std::string> parse(std::string text);
  // The parsed text, or an absent value if it is not JSON.
  static Json parse_or_absent(std::string text);
  // A string value. `text` must be UTF-8.
  static Json of(std::string_view text);

  Kind kind() const { return node().kind; }
  bool is(Kind wanted) const { return kind() == wanted; }
  // Clients send null for a field that they mean to leave out.
  bool given() const { return kind() != Kind::absent && kind() != Kind::null; }

  std::string_view raw() const { return node().raw; }
  // The unescaped text of a string.
  std::string_view text() const { return node().text; }
  std::optional<bool> boolean() const;
  std::optional<std::int64_t> integer() const;
  std::optional<double> number() const;

  // The name under which this value stands in its object.
  std::string_view key() const { return node().key; }
  // From the root, as in messages[2].role.
  std::string path() const;
  Json operator[](std::string_view name) const;
  // The elements of an array, or the members of an object.
  std::vector<Json> children() const;
  Json first() const;
  // Itself and all that is in it, in the order of the text.
  std::vector<Json> values() const;
  // The memory that those take, beside the text.
  std::size_t index_bytes() const { return node().size * sizeof(Node); }

 private:
  // Nodes lie in the order of the text, each followed by its descendants.
  struct Node {
    std::string_view raw;
    std::string_view key;
    std::string_view text;
    std::uint32_t size;      // itself and its descendants
    std::uint32_t distance;  // from its parent
    Kind kind;
  };
  struct Document;
  class Reader;

  static constexpr Node absent_node = {};

  explicit Json(std::shared_ptr<const Node> node) : node_(std::move(node)) {}
  const Node& node() const { return node_ ? *node_ : absent_node; }
  Json at(std::size_t offset) const { return Json({node_, node_.get() + offset}); }

  std::shared_ptr<const Node> node_;
};

}  // namespace tazuna
