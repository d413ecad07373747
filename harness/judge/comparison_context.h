#pragma once

// The inputs to every check, and sets of output elements.

#include <span>
#include <vector>

#include "reference/loops/tensor_pass.h"
#include "reference/tolerance/ranges.h"
#include "reference/tolerance/statistical_limits.h"

namespace nnconform::judging {

using reference::Masks;
using reference::ToleranceRequest;
using reference::valueAt;

/// For each output, the indices of some of its elements, in increasing order.
using ElementIndices = std::vector<Ints>;

/// A graph's inputs, with its expected and its computed outputs.
struct ComparisonContext {
  const Profile& profile;
  const Graph& graph;
  std::span<const Tensor> inputs;
  std::span<const Tensor> expected;
  std::span<const Tensor> computed;
  /// The inputs that are the backend's own intermediate results.
  std::vector<bool> computedInputs;
  /// The outputs of a rerun whose every operator has passed. It may be empty.
  std::span<const Tensor> verified;

  /// The worst-case intervals of `elements`, with the alternatives that `request` selects.
  std::vector<reference::Allowed> computeIntervals(const ElementIndices& elements,
                                                   ToleranceRequest request = {}) const;
  reference::StatisticalLimits computeStatisticalLimits(ToleranceRequest request = {}) const;
  /// The subset of `elements` whose computed values lie outside `intervals`.
  ElementIndices findOutOfRange(const ElementIndices& elements,
                                const std::vector<reference::Allowed>& intervals) const;
  /// The same, for the intervals that `request` selects.
  ElementIndices findOutOfRange(const ElementIndices& elements, ToleranceRequest request) const;
  Masks makeMasks(const ElementIndices& elements) const;

  /// The elements whose computed bits are neither the expected nor the verified ones. With
  /// `ignoresNaNBits`, all NaNs are equal.
  Masks findDifferences(bool ignoresNaNBits) const;
  std::int64_t countElements() const;
  double measureUlps(std::size_t output, std::int64_t element) const;
  /// The greatest distance in ULP between a finite computed and a finite expected value.
  double findMaxUlps() const;

  /// The tensor of an input or a constant, or null for a computed operand.
  const Tensor* findLeafTensor(OperandId id) const;
  /// Whether an input or a constant holds NaN or an infinity.
  bool hasSpecialValues() const;
  /// Whether the profile accepts an alternative for some node to which it applies.
  bool accepts(reference::Alternative alternative) const;
  /// Whether an alternative could change some node's results.
  bool isAffectedBy(reference::Alternative alternative) const;
};

ElementIndices findIndices(const Masks& masks);
std::int64_t countElements(const ElementIndices& elements);
std::int64_t countElements(const Masks& masks);
ElementIndices mergeIndices(const ElementIndices& a, const ElementIndices& b);
ElementIndices subtractIndices(const ElementIndices& a, const ElementIndices& b);
/// Up to `count` of each output's elements, evenly spaced.
ElementIndices subsampleIndices(const ElementIndices& elements, std::int64_t count);

/// Calls `visit(output, element)`.
template <class Visit>
void forEachElement(const ElementIndices& elements, Visit visit) {
  for (std::size_t output = 0; output < elements.size(); ++output) {
    for (const std::int64_t element : elements[output]) visit(output, element);
  }
}

/// The subset of `elements` for which `predicate(output, element)` holds.
template <class Predicate>
ElementIndices filterIndices(const ElementIndices& elements, Predicate predicate) {
  ElementIndices result(elements.size());
  forEachElement(elements, [&](std::size_t output, std::int64_t element) {
    if (predicate(output, element)) result[output].push_back(element);
  });
  return result;
}

}  // namespace nnconform::judging
