#pragma once

#include <iosfwd>

#include "reports/report.h"

namespace nnconform {

/// An implementation report in Markdown: for each operator, which independent engines pass its
/// required data types and ranks, and where fewer than two do.
void writeImplementationReport(std::ostream& out, const Report& report);

}  // namespace nnconform
