#include "reports/tolerances.h"

#include <algorithm>
#include <map>
#include <ostream>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reports/escape.h"
#include "reports/summary.h"

namespace nnconform {
namespace {

class WorstError {
 public:
  void add(const Verdict& verdict) {
    if (verdict.status == Status::Fail) {
      ++failures_;
      failedUlps_ = std::max(failedUlps_, verdict.worstUlps);
    } else {
      ++passes_;
      ulps_ = std::max(ulps_, verdict.worstUlps);
      allowanceUsed_ = std::max(allowanceUsed_, verdict.allowanceUsed);
    }
  }

  std::string text() const {
    std::vector<std::string> parts;
    if (passes_ > 0) {
      parts.push_back(ulps_ == 0 ? "0"
                                 : fmt::format("{:.3g} ({:.0f}%)", ulps_, 100 * allowanceUsed_));
    }
    if (failures_ > 0)
      parts.push_back(fmt::format("{} failed, up to {:.3g}", failures_, failedUlps_));
    return fmt::to_string(fmt::join(parts, "; "));
  }

 private:
  std::int64_t passes_ = 0;
  std::int64_t failures_ = 0;
  double ulps_ = 0;
  double failedUlps_ = 0;
  double allowanceUsed_ = 0;
};

}  // namespace

void writeToleranceTable(std::ostream& out, const Report& report,
                         std::span<const AllowanceColumn> allowances) {
  using ByBackend = std::map<std::string_view, WorstError>;
  std::map<std::pair<std::string_view, std::string_view>, ByBackend> errors;
  for (const Result& result : report.results) {
    if (result.operators.size() != 1 || result.verdict.elements == 0) continue;
    if (result.status() != Status::Pass && result.status() != Status::Fail) continue;
    errors[{result.operators[0], result.dataType}][result.backend].add(result.verdict);
  }

  Table table{{{"operator", "data type"}}, 2, 2 + report.backends.size()};
  for (const BackendRecord& backend : report.backends) table.rows[0].push_back(backend.name);
  for (const AllowanceColumn& column : allowances) table.rows[0].push_back(column.heading);
  std::set<std::string_view> operators;
  for (const auto& item : errors) operators.insert(item.first.first);
  for (const std::string_view op : operators) {
    const auto builtIn = std::ranges::find(allOperators(), op, &Operator::name);
    for (const DataType type : kFloats.members()) {
      const auto found = errors.find({op, name(type)});
      if (found == errors.end()) continue;
      auto& row = table.rows.emplace_back(std::vector{std::string(op), std::string(name(type))});
      for (const BackendRecord& backend : report.backends) {
        row.push_back(found->second[backend.name].text());
      }
      for (const AllowanceColumn& column : allowances) {
        row.push_back(builtIn == allOperators().end() ? "a draft"
                                                      : column.describe(*builtIn, type));
      }
    }
  }
  out << "# Measured errors and allowances\n\n"
      << escapeMarkdown(describeRun(report))
      << ". Each figure is the worst error, in ULP, of the cases of one operator alone. In "
         "brackets "
         "is the greatest share of its allowance that a passing element used, which is the better "
         "guide where sums cancel. A composed allowance is what the steps of the operator's "
         "definition may err by, which is 0 if none of them rounds.\n\n";
  writeMarkdown(out, table);
}

}  // namespace nnconform
