#pragma once

// Random valid cases. A seed and the same settings give the same case on every platform.

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "opset/limits.h"
#include "testcases/case.h"

namespace nnconform {

enum class DataStyle : std::uint8_t {
  Ordinary,    ///< Of modest size, and within each operand's domain.
  Exact,       ///< Small whole numbers, on which every order of summing agrees.
  Special,     ///< Zeros, infinities, NaN, extremes and bad indices among ordinary values.
  Wide,        ///< Every magnitude of the data type.
  Cancelling,  ///< Large neighbours of opposite signs.
};
inline constexpr std::array<std::string_view, 5> kDataStyleNames = {"ordinary", "exact", "special",
                                                                    "wide", "cancelling"};

struct GeneratorSettings {
  DataStyle style = DataStyle::Ordinary;
  /// A rough bound on the elements of a tensor.
  std::int64_t maxElements = 256;
  /// The data types to prefer for an operator's main input. It gets another if it allows none.
  DataTypeSet dataTypes = kAnyType | kFourBitIntegers;
  /// The share of operands that are constants.
  double constantShare = 0.3;
  /// Every case lies within these. They must outlive the call.
  const SupportLimits* limits = &allowedLimits();
};

/// A case of one operator, drawn from all its options, layouts, data types and ranks. Throws
/// `NotSupportedError` if the limits leave no way to use the operator.
Case generateCase(const Operator& op, std::uint64_t seed, const GeneratorSettings& settings = {});

/// A connected graph of `operatorCount` operators from `operators`, or from all that the limits
/// have if that is empty.
Case generateGraph(int operatorCount, std::uint64_t seed, const GeneratorSettings& settings = {},
                   const std::vector<const Operator*>& operators = {});

}  // namespace nnconform
