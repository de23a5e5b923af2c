#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tazuna {

// Rows of named cells, for a program, a spreadsheet or a person. Their text stays text in each.
struct Report {
  // An empty cell is null, unless it is of plain text. A time is in Unix milliseconds.
  enum class Kind : std::uint8_t { text, optional_text, number, time, json };
  struct Column {
    std::string_view name;
    Kind kind = Kind::number;
  };
  using Row = std::vector<std::string>;

  std::size_t index_of(std::string_view column) const;
  std::string json() const;
  std::string json(const Row& row) const;
  // Without the columns of JSON.
  std::string csv() const;
  // Of the named columns, for a terminal.
  std::string table(const std::vector<std::string_view>& names) const;

  std::vector<Column> columns;
  std::vector<Row> rows = {};
};

}  // namespace tazuna
