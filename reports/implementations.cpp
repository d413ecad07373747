#include "reports/implementations.h"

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

/// What one backend showed on the required cases of one operator.
class Evidence {
 public:
  void add(const Result& result) {
    const bool isRuling =
        result.status() == Status::Fail && result.verdict.authority == Authority::Ruling;
    if (!result.claimed || (isFailure(result.status()) && !isRuling)) {
      ++failures_;
    } else if (result.check == Check::Values && (isRuling || result.status() == Status::Pass)) {
      hasPass_ = hasPass_ || !isRuling;
      dataTypes_.insert(result.dataType);
      ranks_.insert(result.rank);
    }
  }

  /// What keeps the backend from counting, or nothing.
  std::string objection(const Operator& op) const {
    if (failures_ > 0) return "fails " + counted(failures_, "case");
    if (!hasPass_) return "untested";
    const TensorLimits& required = op.inputs[dataInput(op)].required;
    std::vector<std::string> gaps;
    for (const std::string_view type : required.dataTypes.names()) {
      if (!dataTypes_.contains(std::string(type))) gaps.emplace_back(type);
    }
    for (std::int64_t rank = required.ranks.min; rank <= required.ranks.max; ++rank) {
      if (!ranks_.contains(rank)) gaps.push_back(fmt::format("rank {}", rank));
    }
    return gaps.empty() ? "" : fmt::format("untested in {}", fmt::join(gaps, ", "));
  }

 private:
  std::int64_t failures_ = 0;
  bool hasPass_ = false;
  std::set<std::string> dataTypes_;
  std::set<std::int64_t> ranks_;
};

using BackendsByEngine = std::map<std::string, std::vector<std::string>>;

BackendsByEngine groupByEngine(const Report& report) {
  BackendsByEngine engines;
  for (const BackendRecord& backend : report.backends) {
    if (backend.engine.empty() || backend.engine == kReferenceEngine) continue;
    engines[backend.engine].push_back(backend.name);
  }
  return engines;
}

}  // namespace

void writeImplementationReport(std::ostream& out, const Report& report) {
  std::map<std::pair<std::string_view, std::string_view>, Evidence> evidence;
  for (const Result& result : report.results) {
    if (!result.required || result.operators.size() != 1) continue;
    evidence[{result.operators[0], result.backend}].add(result);
  }

  const BackendsByEngine engines = groupByEngine(report);
  Table table{{{"operator", "implementations"}}, 1, 2};
  for (const auto& engine : engines) table.rows[0].push_back(engine.first);
  std::vector<std::string_view> lacking;
  for (const Operator& op : allOperators()) {
    std::vector<std::string> row = {std::string(op.name), ""};
    for (const auto& engine : engines) {
      std::set<std::string> objections;
      for (const std::string& backend : engine.second) {
        objections.insert(evidence[{op.name, backend}].objection(op));
      }
      row.push_back(objections.contains("") ? "passes" : *objections.begin());
    }
    const auto passing = std::count(row.begin() + 2, row.end(), "passes");
    row[1] = fmt::to_string(passing);
    if (passing < 2) lacking.push_back(op.name);
    table.rows.push_back(std::move(row));
  }

  out << "# WebNN implementation report\n\n"
      << fmt::format("{} of {} operators have two or more independent implementations. {}.\n\n",
                     allOperators().size() - lacking.size(), allOperators().size(),
                     escapeMarkdown(describeRun(report)));
  if (!lacking.empty()) out << fmt::format("**Fewer than two:** {}.\n\n", fmt::join(lacking, ", "));
  out << "An engine passes an operator if one of its backends ran it in each required data type "
         "and rank, and failed no required case of that operator alone. A failure that rests only "
         "on nnconform's own ruling does not count. The reference is not an implementation.\n\n";
  for (const BackendRecord& backend : report.backends) {
    if (!engines.contains(backend.engine)) continue;
    out << "- " << escapeMarkdown(fmt::format("{}, through {}", backend.engine, describe(backend)))
        << '\n';
  }
  out << '\n';
  writeMarkdown(out, table);
}

}  // namespace nnconform
