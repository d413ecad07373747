#pragma once

#include <array>
#include <string_view>

#include "reference/numbers/format.h"
#include "reference/numbers/thread_binding.h"
#include "reference/profile.h"

namespace nnconform::reference {

/// The steps that have a budget of their own: that of the operator of the same name.
enum Function : std::uint8_t { kDiv, kSqrt, kExp, kLog, kSin, kCos, kErf, kTanh, kPow };
inline constexpr std::array<std::string_view, 9> kFunctionNames = {
    "div", "sqrt", "exp", "log", "sin", "cos", "erf", "tanh", "pow"};

/// A mean of more terms than this, whose sum is exact, may not scale its terms in float16 first.
inline constexpr double kLongMeanLength = 64;

/// How an implementation may take the steps of one node's definition.
struct Arithmetic {
  /// If so, the rest is unused.
  bool exact = true;
  /// The narrowest format that a step may be rounded to, up or down.
  Format format = kFloat32Format;
  /// The least magnitude at which a step may overflow.
  double overflow = kInfinity;
  Alternatives accepted;
  std::array<Budget, kFunctionNames.size()> budgets = {};
  NoiseLimits noise;
  SumCap cap;
  /// Whether a following operator's factor may have been rounded into the terms of each sum.
  bool foldsScale = false;
  bool hasFloat16Operands = false;

  /// Makes an arithmetic the one that this thread's number types follow, while it lives.
  using Scope = ThreadBinding<Arithmetic>;
  static const Arithmetic& current() { return Scope::getValue(); }
};

/// The arithmetic that a profile allows a node's operator in a data type, with these alternatives.
Arithmetic arithmeticOf(const Profile& profile, const Rule& rule, DataType type,
                        Alternatives accepted);

/// The distance from 1 to the next number, in the shortest format that `accepted` lets the operands
/// of a product take. It is 0 if they may not be shortened.
inline double getShortOperandEpsilon(const Alternatives& accepted) {
  if (accepted[kBfloat16Operands]) return makeShortFormat(kBfloat16Precision).epsilon();
  return accepted[kTf32Operands] ? makeShortFormat(kTf32Precision).epsilon() : 0;
}

/// How far a result may be from what its steps give. An operator that is one of the named
/// functions has spent its budget on that step.
Budget budgetBeyondSteps(const Operator& op, const Rule& rule, const Arithmetic& arithmetic);

}  // namespace nnconform::reference
