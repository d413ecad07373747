#pragma once

#include <sstream>
#include <string>

#include "reports/report.h"

namespace nnconform {

inline Result sampleResult(std::string name, Status status, std::string backend = "npu") {
  return {.name = std::move(name),
          .file = "cases/relu.json",
          .backend = std::move(backend),
          .verdict = {status, status == Status::Pass ? "" : "a reason"},
          .operators = {"relu"},
          .dataType = "float32",
          .required = true};
}

/// The results are numbered in order, and their backends are listed.
inline Report sampleReport(std::vector<Result> results) {
  Report report{.program = "1.0", .suite = {"cases", "abc"}, .profile = {"default", "7"}};
  for (Result& result : results) {
    result.index = report.cases++;
    if (report.backends.empty() || report.backends.back().name != result.backend) {
      report.backends.push_back({result.backend, "2.0", result.backend});
    }
  }
  report.results = std::move(results);
  return report;
}

template <class Write>
std::string textOf(const Write& write) {
  std::ostringstream out;
  write(out);
  return out.str();
}

}  // namespace nnconform
