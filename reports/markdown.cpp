#include "reports/markdown.h"

#include <algorithm>
#include <ostream>

#include <fmt/format.h>

#include "reports/escape.h"
#include "reports/summary.h"

namespace nnconform {
namespace {

/// GitHub takes 65,536 characters in a comment. This leaves room for the tables.
constexpr std::size_t kDetailBytes = 40'000;
constexpr std::int64_t kMostDetails = 20;

/// A block of HTML ends at an empty line, so this has none, and Markdown stays out of it.
std::string foldedDetails(const Result& result) {
  std::string text =
      fmt::format("<details><summary>{} on {}: <code>{}</code></summary><pre>",
                  describeStatus(result), escapeXml(result.backend), escapeXml(result.name));
  text += escapeXml(result.file);
  for (const std::string& line : explainResult(result)) text += "&#10;" + escapeXml(line);
  return text + "</pre></details>\n";
}

}  // namespace

void writeMarkdown(std::ostream& out, const Report& report) {
  out << "## WebNN conformance\n\n**" << conclusion(report) << "** "
      << escapeMarkdown(describeRun(report)) << ".\n\n";
  writeMarkdown(out, conformanceTable(report));
  out << '\n';
  for (const std::string& remark : remarks(report)) out << "- " << escapeMarkdown(remark) << '\n';
  if (const Table table = failingOperatorsTable(report); !table.empty()) {
    out << '\n';
    writeMarkdown(out, table);
  }

  std::int64_t count = 0;
  std::int64_t shown = 0;
  std::size_t bytes = 0;
  for (const std::vector<Result>* results : {&report.results, &report.missing}) {
    for (const Result& result : *results) {
      if (!isBlocking(result)) continue;
      if (count++ == 0) out << "\n### Failures\n\n";
      if (shown == kMostDetails || bytes > kDetailBytes) continue;
      const std::string details = foldedDetails(result);
      bytes += details.size();
      if (bytes > kDetailBytes) continue;
      out << details;
      ++shown;
    }
  }
  if (count > shown) out << "\nNot shown: " << counted(count - shown, "failure") << ".\n";
}

}  // namespace nnconform
