#pragma once

// Seeded graphs with their data.

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "testcases/case.h"

namespace nnconform::properties {

enum class DataKind : std::uint8_t {
  Normal,
  Uniform,
  Positive,
  Sparse,
  HeavyTailed,
  Offset,
  Constant,
};
inline constexpr std::array<std::string_view, 7> kDataKindNames = {
    "normal", "uniform", "positive", "sparse", "heavyTailed", "offset", "constant"};

/// Binary exponents by which the inputs, the weights and the per-channel multipliers are scaled.
/// Biases, means, variances and epsilons are scaled to match.
struct Scaling {
  int inputExponent = 0;
  int weightExponent = 0;
  int multiplierExponent = 0;
};

class ProblemBuilder;

/// A kind of graph.
struct Family {
  enum Trait : std::uint8_t {
    kSingleOperator = 1,
    kSingleSum = 2,    ///< Each output element is one sum, times a constant.
    kContraction = 4,  ///< It always has a matrix product or a convolution.
    kHomogeneous = 8,  ///< A `Scaling` multiplies the outputs by a power of two.
    kQuantized = 16,   ///< It is a quantized group.
  };

  std::string_view name;
  unsigned traits;
  void (*buildGraph)(ProblemBuilder&);

  bool hasTraits(unsigned mask) const { return (traits & mask) == mask; }
};

struct Problem {
  std::uint64_t seed;
  const Family* family;
  DataType dataType;
  DataKind dataKind;
  std::int64_t termCount;  ///< K, the nominal length of the main sum.
  Case testCase = {};
  /// The largest jump of an output when one value crosses a step such as `floor`, or 0.
  double stepSize = 0;

  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): a generated case has inputs.
  std::span<const Tensor> getInputs() const { return *testCase.inputs; }
  /// The number of elements in the first output.
  std::int64_t getOutputCount() const;
  bool hasFloat16Operand() const;
};

/// Restrictions on `generateProblem`.
struct ProblemOptions {
  unsigned requiredTraits = 0;
  std::optional<DataType> dataType;
  /// If set, values close to 0 are avoided, so that few products are subnormal.
  std::optional<Scaling> scaling;
  /// The bound on K times the output count exceeds w with probability `minWork` / w.
  double minWork = 0x1p11;
};

/// Consecutive seeds cycle through the families. K ranges from 8 to 65,536 and the output count
/// from 1 to 100,000, log-uniformly under a heavy-tailed bound on their product.
Problem generateProblem(std::uint64_t seed, const ProblemOptions& options = {});

/// The seed, family, data type, K, output count and data kind.
std::string describeProblem(const Problem& problem);

}  // namespace nnconform::properties
