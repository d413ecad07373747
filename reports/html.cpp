#include "reports/html.h"

#include <map>
#include <ostream>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reports/escape.h"
#include "reports/report_json.h"
#include "reports/summary.h"

namespace nnconform {
namespace {

constexpr std::string_view kPage =
#include "embedded/report.html.inc"
    ;
constexpr std::string_view kStyle =
#include "embedded/report.css.inc"
    ;
constexpr std::string_view kScript =
#include "embedded/report.js.inc"
    ;

/// JSON that cannot end the script element that holds it.
void embed(std::ostream& out, const Json& json) {
  const std::string text = jsonLine(json);
  std::string_view rest = text;
  for (std::size_t at = 0; (at = rest.find('<')) != std::string_view::npos;) {
    out << rest.substr(0, at) << "\\u003c";
    rest.remove_prefix(at + 1);
  }
  out << rest;
}

/// Stores each text that results share once.
class TextPool {
 public:
  std::size_t add(std::string_view text) {
    const auto [item, isNew] = indices_.try_emplace(std::string(text), indices_.size());
    if (isNew) texts_.push_back(printable(text));
    return item->second;
  }
  const Json& texts() const { return texts_; }

 private:
  std::map<std::string, std::size_t> indices_;
  Json texts_ = Json::array();
};

/// A list, in the order in which the page's script takes it apart.
Json pageRow(const Result& result, TextPool& pool) {
  const Verdict& verdict = result.verdict;
  Json details = Json::object();
  if (result.status() == Status::Pass && verdict.worstUlps > 0) {
    details["accuracy"] =
        fmt::format("worst error {:.3g} ULP; at most {:.0f}% of the allowance used",
                    verdict.worstUlps, 100 * verdict.allowanceUsed);
  }
  if (!verdict.reason.empty() || !verdict.notes.empty()) {
    const Json saved = writeResult(result);
    for (const char* key :
         {"reason", "worst", "diagnoses", "notes", "ulpHistogram", "errorMap", "log", "rerun"}) {
      if (saved.contains(key)) details[key] = saved[key];
    }
    if (const std::string_view rule = describeRule(result); !rule.empty()) details["rule"] = rule;
  }
  return {printable(result.name),
          pool.add(result.file),
          pool.add(result.backend),
          pool.add(name(result.status())),
          pool.add(describeStatus(result)),
          pool.add(fmt::to_string(fmt::join(result.operators, " "))),
          pool.add(result.dataType.empty() ? "invalid" : result.dataType),
          pool.add(result.devices.empty() ? "" : describe(result.devices)),
          isFailure(result.status()) || isBlocking(result) ? 1 : 0,
          std::move(details)};
}

void writePageData(std::ostream& out, const Report& report) {
  TextPool pool;
  out << "{\"rows\": [";
  const char* separator = "\n";
  for (const std::vector<Result>* results : {&report.results, &report.missing}) {
    for (const Result& result : *results) {
      embed(out << std::exchange(separator, ",\n"), pageRow(result, pool));
    }
  }
  Json backends = Json::array();
  std::vector<std::string> provenance = {fmt::format(
      "nnconform {}; cases {}; profile {} {}; {:.1f} s", report.program, report.suite.version,
      report.profile.name, report.profile.version, report.seconds)};
  for (const BackendRecord& backend : report.backends) {
    backends.push_back(printable(backend.name));
    if (!backend.version.empty()) provenance.push_back(describe(backend));
  }
  out << "],\n\"about\": ";
  embed(out, {{"texts", pool.texts()},
              {"backends", backends},
              {"statuses", kStatusNames},
              {"dataTypes", kDataTypeNames},
              {"succeeded", succeeded(report)},
              {"conclusion", conclusion(report)},
              {"run", describeRun(report)},
              {"table", conformanceTable(report).rows},
              {"remarks", remarks(report)},
              {"provenance", provenance}});
  out << '}';
}

}  // namespace

void writeHtml(std::ostream& out, const Report& report) {
  out << kPage << "<style>\n" << kStyle << "</style>\n";
  out << R"(<script id="data" type="application/json">)";
  writePageData(out, report);
  out << "</script>\n<script>\n" << kScript << "</script>\n";
}

}  // namespace nnconform
