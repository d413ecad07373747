#pragma once

#include <functional>
#include <iosfwd>
#include <span>
#include <string>

#include "reports/report.h"

namespace nnconform {

/// A column of what some rule allows each operator, in a few words.
struct AllowanceColumn {
  std::string heading;
  std::function<std::string(const Operator&, DataType)> describe;
};

/// A Markdown table of each backend's worst error, for each operator and float type.
void writeToleranceTable(std::ostream& out, const Report& report,
                         std::span<const AllowanceColumn> allowances);

}  // namespace nnconform
