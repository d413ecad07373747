#pragma once

#include <chrono>
#include <functional>

#include "harness/run/trial.h"

namespace nnconform {

/// Whether a case still shows what is being hunted.
using StillFails = std::function<bool(const Case&)>;

/// The words of the error that a failure consists in, without those that have digits, since sizes
/// and names vary from case to case. Empty for wrong values, a crash or a hang.
std::string errorPattern(const Verdict& verdict);

/// Whether a case fails with the status and the error pattern of `original`. The backend and the
/// profile must outlive the result.
StillFails failsLike(const Verdict& original, Backend& backend, const Profile& profile);

struct ShrinkBudget {
  std::chrono::duration<double> time{60};
  /// Stops once the graph has as few operators as it can, which is enough to name a cause.
  bool operatorsOnly = false;
};

struct Shrunk {
  Case best;             ///< With no expected values.
  bool minimal = false;  ///< No single step makes it smaller, so the budget did not end first.
  std::int64_t attempts = 0;
};

/// Takes operators, elements, options and digits out of a failing case for as long as it still
/// fails. The case must have inputs. An interrupt ends the work as the budget does.
Shrunk shrink(Case failing, const StillFails& stillFails, const ShrinkBudget& budget = {});

/// The case with the reference's outputs as its expected values.
Case withReferenceOutputs(Case testCase);

/// Such as "2 operators and 16 elements", counting the largest operand's.
std::string describeSize(const Graph& graph);

}  // namespace nnconform
