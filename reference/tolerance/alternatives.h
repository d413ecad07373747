#pragma once

// What a profile may accept besides the canonical result and its rounding errors.

#include <bitset>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>
#include <vector>

namespace nnconform::reference {

class RangePass;

enum Alternative : std::uint8_t {
  // Ways of doing arithmetic.
  kFlushedSubnormals,
  kFloat16Arithmetic,
  kEitherZero,
  kNumberBeatsNaN,
  kUnroundedOptions,
  kTruncatedOptions,
  kInnerOverflow,
  kTruncatedSums,
  kTf32Operands,
  kBfloat16Operands,
  // Other forms of a definition.
  kReciprocal,
  kScaledTerms,
  kRunningMean,
  kFoldedIntoProduct,
  kScaledOperand,
  kReorderedNormalization,
  kPowerByLogarithm,
  kDifferenceInterpolation,
  kFloatCoordinates,
  kRoundedQuotient,
  kIntegerInference,
  kFastConvolution,
  kFusedDecomposition,
  // Corners that the specification leaves open.
  kPowerOfOne,
  kNaNBound,
  kNaNAtInfinity,
  kBlendedSlope,
  kInfinitePeak,
  kSkippedTerm,
  kMultipliedPadding,
  kEmptyWindow,
  kUpperNeighbour,
  kTiedIndex,
  kAnyUpdate,
  kSaturation,
  kUndefinedInteger,
  kNonPositiveScale,
  kAlternativeCount,
};

using Alternatives = std::bitset<kAlternativeCount>;

struct AlternativeInfo {
  Alternative id;
  std::string_view name;
  /// The operators that it bears on. None stands for all that do float arithmetic.
  std::vector<std::string_view> operators;
  /// Whether a pass that needs it says so.
  bool noted;
  std::string_view description;
  /// Adds its results to those of a node. It is null where the number type does the work.
  void (*widen)(RangePass&) = nullptr;
};

Alternatives makeAlternatives(std::initializer_list<Alternative> members);

/// The alternatives that give another result where the specification defines none.
Alternatives getUnspecifiedBehaviours();

/// In the order of the enumeration.
std::span<const AlternativeInfo> allAlternatives();

}  // namespace nnconform::reference
