#pragma once

#include <iosfwd>

#include "reports/report.h"

namespace nnconform {

/// One page that needs no network: a matrix of operators, filters, and each case's details.
void writeHtml(std::ostream& out, const Report& report);

}  // namespace nnconform
