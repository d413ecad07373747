#pragma once

// Searches for inputs on which a decomposition parts from its operator.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "opset/defined/defined_operator.h"
#include "testcases/case.h"

namespace nnconform {

enum class Flaw : std::uint8_t {
  DoesNotBuild,   ///< For a valid call.
  Differs,        ///< In exact arithmetic, where the inputs and the operator's result are finite.
  SpecialValues,  ///< The same, where they are not.
  Overflows,      ///< Rounding each step turns a finite result into an infinity or NaN.
  LosesAccuracy,  ///< Rounding each step spoils half of the bits of a result.
};

struct Counterexample {
  Flaw flaw;
  Case call;  ///< One operator, whose expected values are the right ones.
  /// Such as "gives NaN, and should give 1".
  std::string outcome;
};

struct Audit {
  std::int64_t calls = 0;
  /// The results that were compared in exact arithmetic, and those of them that could not be.
  std::int64_t results = 0;
  std::int64_t undecided = 0;
  /// By data type, the greatest finite error that rounding each step gave.
  std::map<DataType, double> worstUlps;
  /// The smallest that was found of each flaw in each data type, in the order of the flaws.
  std::vector<Counterexample> counterexamples;
};

struct AuditSettings {
  std::int64_t calls = 1200;
  std::uint64_t seed = 0;
};

/// Compares `definition` with what its operator means under `earlier`. A draft has no other
/// meaning, so only its rounding is examined.
Audit audit(const DefinedOperator& definition, const DefinedOperators& earlier,
            const AuditSettings& settings = {});

/// Our decomposition of an operator, if it has one, and the specification's where that differs in
/// more than its layout.
std::vector<DefinedOperator> builtInDecompositions(const Operator& op);

}  // namespace nnconform
