#pragma once

#include <iosfwd>

#include "reports/report.h"

namespace nnconform {

/// JUnit XML with a suite for each backend. It has a failure or an error exactly when the run
/// failed; what the baseline excuses is skipped.
void writeJunit(std::ostream& out, const Report& report);

}  // namespace nnconform
