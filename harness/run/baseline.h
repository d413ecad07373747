#pragma once

#include "harness/run/selection.h"
#include "reports/report.h"

namespace nnconform {

/// Marks how each result stands to the baseline, and lists the baseline's passes that are lost
/// because their case was deleted or their default backend is absent. A case that the run merely
/// did not select is not lost.
void applyBaseline(Report& report, const Report& baseline, const CaseSet& cases);

}  // namespace nnconform
