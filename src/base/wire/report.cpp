#include "base/wire/report.hpp"

#include <unicode/uchar.h>

#include <algorithm>

#include "base/wire/json_writer.hpp"
#include "base/wire/pattern.hpp"

namespace tazuna {
namespace {

using Kind = Report::Kind;

std::string spelled(Kind kind, const std::string& cell) {
  return kind == Kind::time && !cell.empty() ? utc_time(parse_integer(cell).value_or(0)) : cell;
}

std::string csv_text(std::string_view text) {
  // A spreadsheet would run it as a formula, even between quotes. Japanese Excel also does so for
  // the full-width signs.
  static const Pattern formula(R"(\A[\s\p{Z}]*[-=+@－＝＋＠−])");
  std::string cell = formula.found_in(text) ? "\"'" : "\"";
  for (const char c : printable(text)) cell.append(c == '"' ? 2 : 1, c);
  return cell + '"';
}

std::size_t width_on_terminal(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) {
    const int kind =
        u_getIntPropertyValue(static_cast<UChar32>(take_character(text)), UCHAR_EAST_ASIAN_WIDTH);
    width += kind == U_EA_WIDE || kind == U_EA_FULLWIDTH ? 2 : 1;
  }
  return width;
}

}  // namespace

std::size_t Report::index_of(std::string_view column) const {
  return static_cast<std::size_t>(std::ranges::find(columns, column, &Column::name) -
                                  columns.begin());
}

std::string Report::json() const {
  JsonArray array;
  for (const Row& row : rows) array.raw(json(row));
  return array.close();
}

std::string Report::json(const Row& row) const {
  JsonObject object;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const auto [name, kind] = columns[i];
    if (kind == Kind::text) {
      object.text(name, row[i]);
    } else if (kind == Kind::optional_text || kind == Kind::time) {
      object.text_or_null(name, spelled(kind, row[i]));
    } else {
      object.raw(name, row[i].empty() ? "null" : row[i]);
    }
  }
  return object.close();
}

std::string Report::csv() const {
  std::string out;
  const auto add_line = [&](auto cell_of) {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (columns[i].kind != Kind::json) out.append(i == 0 ? "" : ",").append(cell_of(i));
    }
    out += "\r\n";
  };
  add_line([&](std::size_t i) { return columns[i].name; });
  for (const Row& row : rows) {
    add_line([&](std::size_t i) {
      const Kind kind = columns[i].kind;
      return kind == Kind::text || kind == Kind::optional_text ? csv_text(row[i])
                                                               : spelled(kind, row[i]);
    });
  }
  return out;
}

std::string Report::table(const std::vector<std::string_view>& names) const {
  std::vector<std::string> lines(rows.size() + 1);
  for (const std::string_view name : names) {
    const std::size_t index = index_of(name);
    const Kind kind = columns.at(index).kind;
    std::vector<std::string> cells = {std::string(name)};
    for (const Row& row : rows) {
      cells.push_back(row[index].empty() ? "-" : printable(spelled(kind, row[index])));
    }
    const std::size_t width = width_on_terminal(std::ranges::max(cells, {}, width_on_terminal));
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const std::string padding(width - width_on_terminal(cells[i]), ' ');
      lines[i] += (kind == Kind::number ? padding + cells[i] : cells[i] + padding) + "  ";
    }
  }
  std::string out;
  for (const std::string& line : lines) out.append(trim_end(line)) += '\n';
  return out;
}

}  // namespace tazuna
