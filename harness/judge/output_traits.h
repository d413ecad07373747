#pragma once

#include <vector>

#include "opset/graph.h"

namespace nnconform::judging {

/// Properties of the operators on which one output of a graph depends.
struct OutputTraits {
  /// The greatest number of sums that a value passes through in sequence.
  std::int64_t sumDepth = 0;
  std::int64_t maxTermCount = 0;
  /// The fewest sums with rounding errors of their own in any operator. A softmax has one a row.
  std::int64_t minSumCount = INT64_MAX;
  bool hasProduct = false;
  bool hasDiscontinuity = false;
  /// Whether the specification gives every operator's result to the bit.
  bool isExactlySpecified = true;
  /// Whether it does so for NaN and the infinities too.
  bool specifiesSpecialValues = true;

  bool hasSumsOfSums() const { return sumDepth > 1; }
  /// Whether emulating one element takes a considerable fraction of a second.
  bool hasVeryLongSum() const { return maxTermCount >= 1 << 20; }
  /// Whether the worst-case intervals are about as narrow as statistical limits. With 8 terms they
  /// are 13 times a serial sum's typical error.
  bool hasTightIntervals() const { return !hasSumsOfSums() && maxTermCount <= 8; }
  bool hasStatisticalLimits() const { return hasProduct || !hasTightIntervals(); }
};

std::vector<OutputTraits> analyzeOutputs(const Graph& graph);

std::int64_t countOperandElements(const Graph& graph);

}  // namespace nnconform::judging
