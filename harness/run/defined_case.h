#pragma once

// What backends get of a case whose operators an author has defined.

#include "opset/defined/defined_operator.h"
#include "testcases/case_file.h"

namespace nnconform {

/// The case with its graph expanded, and with `definedOutputs`. Throws `NotSupportedError` where a
/// definition does not cover a call. The definitions must outlive the result.
Case expandedCase(Case written, const DefinedOperators& definitions);

/// An entry that loads as that.
CaseEntry expandedEntry(CaseEntry written, const DefinedOperators& definitions);

}  // namespace nnconform
