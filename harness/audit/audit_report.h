#pragma once

#include <iosfwd>

#include "harness/audit/audit.h"
#include "harness/run/selection.h"

namespace nnconform {

/// A few words on a flaw, such as "overflows".
std::string_view describe(Flaw flaw);

/// What was found, for a terminal.
void writeAudit(std::ostream& out, const DefinedOperator& definition, const Audit& found);

/// Lists the cases whose results an override changes from those under `earlier`, and counts them.
std::int64_t writeChangedCases(std::ostream& out, const DefinedOperator& definition,
                               const DefinedOperators& earlier, const CaseSet& cases);

}  // namespace nnconform
