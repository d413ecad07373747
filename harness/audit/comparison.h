#pragma once

#include <optional>

#include "harness/audit/audit.h"

namespace nnconform {

/// What a definition does on one call.
struct Comparison {
  /// The first result that shows each flaw. Its call is the one compared.
  std::map<Flaw, Counterexample> flaws;
  std::int64_t results = 0;
  std::int64_t undecided = 0;
  double worstUlps = 0;
};

/// `after` is `before` and one more definition, of the operator that `call` holds.
Comparison compareOn(const Case& call, const DefinedOperators& before,
                     const DefinedOperators& after);

}  // namespace nnconform
