#pragma once

// Evaluating a whole graph with no rounding between its operators. Constants and numeric options
// keep the values that they have in their data types, a cast to a float type changes nothing, and
// integers wrap as ever.

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "opset/defined/defined_operator.h"

namespace nnconform::reference {

/// Bounds on a number, or NaN twice. A float's are rounded to odd in 53 bits, which keeps their
/// order, and how they round to any data type.
struct Enclosure {
  Number low = -INFINITY;
  Number high = INFINITY;

  /// Whether it gives the number to 44 bits, or puts it far outside the range of every type.
  bool isNarrow() const {
    const Number nearest = std::max(low, -high);
    const Number furthest = std::max(-low, high);
    return !(low < high) || high - low <= 0x1p-44 * nearest || furthest < 0x1p-200 ||
           nearest > 0x1p200;
  }

  /// Whether the numbers surely differ. The two zeros do not.
  friend bool areApart(const Enclosure& a, const Enclosure& b) {
    if (std::isnan(a.low) != std::isnan(b.low)) return a.isNarrow() && b.isNarrow();
    return a.high < b.low || b.high < a.low;
  }
};

struct ExactTensor {
  std::vector<Enclosure> values;
  Tensor rounded;  ///< Each value, rounded once.
  /// The elements that 512 bits cannot round, in order. That takes a step beyond 2^(2^29), or
  /// the cancellation of nearly all those bits.
  Ints unsettled;
};

/// The outputs of a graph of built-in operators.
std::vector<ExactTensor> evaluateExactly(const Graph& graph, std::span<const Tensor> inputs);

struct DefinedOutputs {
  std::vector<Tensor> outputs;
  /// How many results of defined operators are unsettled, and were rounded at each step instead.
  std::int64_t unsettled = 0;
};

/// As `evaluate`, where a defined operator is the exact value of its expansion, rounded once.
DefinedOutputs evaluateDefined(const Graph& graph, std::span<const Tensor> inputs,
                               const DefinedOperators& definitions);

}  // namespace nnconform::reference
