#include "reports/table.h"

#include <algorithm>
#include <ostream>

#include "reports/escape.h"

namespace nnconform {
namespace {

std::size_t characterCount(std::string_view text) {
  return std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xc0) != 0x80; });
}

}  // namespace

void writeAligned(std::ostream& out, const Table& table) {
  std::vector<std::size_t> widths(table.rows.front().size());
  for (const auto& row : table.rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      widths.at(i) = std::max(widths.at(i), characterCount(printable(row[i])));
    }
  }
  for (const auto& row : table.rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string cell = printable(row[i]);
      const std::string padding(widths[i] - characterCount(cell), ' ');
      line += (table.isNumeric(i) ? padding + cell : cell + padding) + "  ";
    }
    out << line.substr(0, line.find_last_not_of(' ') + 1) << '\n';
  }
}

void writeMarkdown(std::ostream& out, const Table& table) {
  for (const auto& row : table.rows) {
    for (const std::string& cell : row) out << "| " << escapeMarkdown(cell) << ' ';
    out << "|\n";
    if (&row != &table.rows.front()) continue;
    for (std::size_t i = 0; i < row.size(); ++i) out << (table.isNumeric(i) ? "| ---: " : "| --- ");
    out << "|\n";
  }
}

}  // namespace nnconform
