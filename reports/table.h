#pragma once

#include <cstddef>
#include <iosfwd>
#include <string>
#include <vector>

namespace nnconform {

/// Cells of plain text, under a row of headings.
struct Table {
  std::vector<std::vector<std::string>> rows;
  /// The columns from the first of these, and before the second, hold numbers.
  std::size_t firstNumeric = 0;
  std::size_t endNumeric = 0;

  bool isNumeric(std::size_t column) const { return column >= firstNumeric && column < endNumeric; }
  bool empty() const { return rows.size() < 2; }
};

void writeAligned(std::ostream& out, const Table& table);
void writeMarkdown(std::ostream& out, const Table& table);

}  // namespace nnconform
