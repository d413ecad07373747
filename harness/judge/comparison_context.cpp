#include "harness/judge/comparison_context.h"

#include <numeric>

#include "reference/rounding/narrow.h"
#include "reference/tolerance/fast_convolution.h"

namespace nnconform::judging {
namespace {

/// Whether a float32 weight of `node` has more significant bits than a matrix unit takes.
bool hasLongWeights(const ComparisonContext& context, const Node& node) {
  const Tensor* const weights = context.findLeafTensor(node.inputs[1]);
  return weights != nullptr && weights->dataType() == DataType::Float32 &&
         std::ranges::any_of(weights->elements<std::uint32_t>(), [](std::uint32_t bits) {
           return std::countr_zero(bits) <
                  reference::kFloat32Format.precision - reference::kTf32Precision;
         });
}

bool appliesToNode(const ComparisonContext& context, const Node& node,
                   reference::Alternative alternative) {
  const auto& operators = reference::allAlternatives()[alternative].operators;
  const reference::Site site = {context.graph, node};
  if (alternative == reference::kFastConvolution) return reference::hasFastAlgorithm(site);
  if (!operators.empty()) {
    return std::ranges::contains(operators, node.op->name) &&
           !(alternative == reference::kTruncatedSums && hasLongWeights(context, node));
  }
  const bool narrow =
      alternative == reference::kFloat16Arithmetic || alternative == reference::kInnerOverflow;
  const DataTypeSet types = narrow ? DataTypeSet{DataType::Float16} : kFloats;
  return types.contains(site.inputType()) || types.contains(site.outputType());
}

bool isNotANumber(Float16 x) { return (x.bits & 0x7fff) > 0x7c00; }
bool isNotANumber(auto x) { return std::isnan(x); }

template <class E>
NNCONFORM_WIDE_LOOP void clearEqualElements(std::span<const E> a, std::span<const E> b,
                                            bool ignoresNaNBits, std::uint8_t* __restrict mask) {
  for (std::size_t i = 0; i < a.size(); ++i) {
    const bool differ = !reference::sameBits(a[i], b[i]);
    const bool first = isNotANumber(a[i]);
    const bool second = isNotANumber(b[i]);
    mask[i] &= differ & !(ignoresNaNBits & first & second);
  }
}

/// The bits of infinity in the float type whose bit pattern is `Bits`.
template <class Bits>
constexpr std::uint32_t kInfinityBits = sizeof(Bits) == 2 ? 0x7c00 : 0x7f800000;
template <class Bits>
constexpr std::uint32_t kMagnitudeMask = std::numeric_limits<Bits>::max() >> 1;

/// The distance in ULP, or the greatest `std::uint32_t` between NaN and a number.
template <class Bits>
std::uint32_t measureFloatUlps(Bits a, Bits b) {
  const std::uint32_t x = a & kMagnitudeMask<Bits>;
  const std::uint32_t y = b & kMagnitudeMask<Bits>;
  const bool haveSameSign = static_cast<Bits>(a ^ b) <= kMagnitudeMask<Bits>;
  const std::uint32_t ulps = haveSameSign ? std::max(x, y) - std::min(x, y) : x + y;
  const std::uint32_t ifNaN = std::min(x, y) > kInfinityBits<Bits> ? 0 : UINT32_MAX;
  return std::max(x, y) > kInfinityBits<Bits> ? ifNaN : ulps;
}

template <class Bits>
NNCONFORM_WIDE_LOOP std::uint32_t findMaxFloatUlps(std::span<const Bits> a,
                                                   std::span<const Bits> b) {
  std::uint32_t maxUlps = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    const bool areFinite =
        std::max(a[i] & kMagnitudeMask<Bits>, b[i] & kMagnitudeMask<Bits>) < kInfinityBits<Bits>;
    const std::uint32_t ulps = measureFloatUlps(a[i], b[i]);
    maxUlps = std::max(maxUlps, areFinite ? ulps : 0);
  }
  return maxUlps;
}

template <class Bits>
NNCONFORM_WIDE_LOOP bool hasSpecialBits(std::span<const Bits> elements) {
  std::uint32_t largest = 0;
  for (const Bits bits : elements) largest = std::max(largest, bits & kMagnitudeMask<Bits>);
  return largest >= kInfinityBits<Bits>;
}

bool hasSpecialElements(const Tensor& tensor) {
  if (tensor.dataType() == DataType::Float16)
    return hasSpecialBits(tensor.elements<std::uint16_t>());
  return tensor.dataType() == DataType::Float32 && hasSpecialBits(tensor.elements<std::uint32_t>());
}

}  // namespace

std::vector<reference::Allowed> ComparisonContext::computeIntervals(
    const ElementIndices& elements, ToleranceRequest request) const {
  request.outputMasks = makeMasks(elements);
  request.computedInputs = computedInputs;
  return reference::computeIntervals(graph, inputs, profile, request);
}

reference::StatisticalLimits ComparisonContext::computeStatisticalLimits(
    ToleranceRequest request) const {
  request.computedInputs = computedInputs;
  return reference::computeStatisticalLimits(graph, inputs, profile, request);
}

ElementIndices ComparisonContext::findOutOfRange(
    const ElementIndices& elements, const std::vector<reference::Allowed>& intervals) const {
  return filterIndices(elements, [&](std::size_t output, std::int64_t element) {
    return !intervals[output].admits(element, computed[output]);
  });
}

ElementIndices ComparisonContext::findOutOfRange(const ElementIndices& elements,
                                                 ToleranceRequest request) const {
  if (judging::countElements(elements) == 0) return elements;
  return findOutOfRange(elements, computeIntervals(elements, std::move(request)));
}

Masks ComparisonContext::makeMasks(const ElementIndices& elements) const {
  Masks masks;
  for (const Tensor& output : expected) masks.emplace_back(output.size());
  forEachElement(elements,
                 [&](std::size_t output, std::int64_t element) { masks[output][element] = 1; });
  return masks;
}

Masks ComparisonContext::findDifferences(bool ignoresNaNBits) const {
  Masks masks;
  for (std::size_t k = 0; k < expected.size(); ++k) {
    const bool isEqual = expected[k] == computed[k];
    std::uint8_t* const mask = masks.emplace_back(expected[k].size(), isEqual ? 0 : 1).data();
    for (const std::span<const Tensor> right : {expected, verified}) {
      if (isEqual || right.empty()) continue;
      withElementType(right[k].dataType(), [&]<class E>(E) {
        clearEqualElements(right[k].elements<E>(), computed[k].elements<E>(), ignoresNaNBits, mask);
      });
    }
  }
  return masks;
}

std::int64_t ComparisonContext::countElements() const {
  std::int64_t count = 0;
  for (const Tensor& output : expected) count += output.size();
  return count;
}

double ComparisonContext::measureUlps(std::size_t output, std::int64_t element) const {
  const DataType type = expected[output].dataType();
  if (!isFloat(type)) {
    return static_cast<double>(
        std::abs(computed[output].get(element) - expected[output].get(element)));
  }
  const auto measure = [&]<class Bits>(Bits) {
    return measureFloatUlps(expected[output].elements<Bits>()[element],
                            computed[output].elements<Bits>()[element]);
  };
  const std::uint32_t ulps =
      type == DataType::Float16 ? measure(std::uint16_t{}) : measure(std::uint32_t{});
  return ulps == UINT32_MAX ? reference::kInfinity : ulps;
}

double ComparisonContext::findMaxUlps() const {
  double maxUlps = 0;
  for (std::size_t k = 0; k < expected.size(); ++k) {
    if (expected[k] == computed[k]) continue;
    const auto measureFloats = [&]<class Bits>(Bits) {
      maxUlps = std::max<double>(
          maxUlps, findMaxFloatUlps(expected[k].elements<Bits>(), computed[k].elements<Bits>()));
    };
    if (expected[k].dataType() == DataType::Float32) {
      measureFloats(std::uint32_t{});
    } else if (expected[k].dataType() == DataType::Float16) {
      measureFloats(std::uint16_t{});
    } else {
      for (std::int64_t i = 0; i < expected[k].size(); ++i)
        maxUlps = std::max(maxUlps, measureUlps(k, i));
    }
  }
  return maxUlps;
}

const Tensor* ComparisonContext::findLeafTensor(OperandId id) const {
  const auto port = std::ranges::find(graph.inputs, id, &Port::operand);
  if (port == graph.inputs.end()) return graph.operands[id].constant.get();
  return &inputs[port - graph.inputs.begin()];
}

bool ComparisonContext::hasSpecialValues() const {
  return std::ranges::any_of(inputs, hasSpecialElements) ||
         std::ranges::any_of(graph.operands, [](const OperandInfo& operand) {
           return operand.constant && hasSpecialElements(*operand.constant);
         });
}

bool ComparisonContext::accepts(reference::Alternative alternative) const {
  return std::ranges::any_of(graph.nodes, [&](const Node& node) {
    const Rule& rule = profile.rule(*node.op, reference::Site{graph, node}.inputType());
    return rule.accepted[alternative] && appliesToNode(*this, node, alternative);
  });
}

bool ComparisonContext::isAffectedBy(reference::Alternative alternative) const {
  return std::ranges::any_of(
      graph.nodes, [&](const Node& node) { return appliesToNode(*this, node, alternative); });
}

ElementIndices findIndices(const Masks& masks) {
  ElementIndices elements;
  for (const auto& mask : masks) {
    Ints& some = elements.emplace_back();
    some.reserve(std::accumulate(mask.begin(), mask.end(), std::uint32_t{0}));
    for (std::size_t i = 0; i < mask.size(); ++i) {
      if (mask[i] == 0) i = std::find(mask.begin() + i, mask.end(), std::uint8_t{1}) - mask.begin();
      if (i < mask.size()) some.push_back(static_cast<std::int64_t>(i));
    }
  }
  return elements;
}

std::int64_t countElements(const ElementIndices& elements) {
  std::int64_t count = 0;
  for (const Ints& some : elements) count += std::ssize(some);
  return count;
}

std::int64_t countElements(const Masks& masks) {
  std::int64_t count = 0;
  for (const auto& mask : masks)
    count += std::accumulate(mask.begin(), mask.end(), std::uint32_t{0});
  return count;
}

ElementIndices mergeIndices(const ElementIndices& a, const ElementIndices& b) {
  ElementIndices both(a.size());
  for (std::size_t k = 0; k < a.size(); ++k)
    std::ranges::set_union(a[k], b[k], std::back_inserter(both[k]));
  return both;
}

ElementIndices subtractIndices(const ElementIndices& a, const ElementIndices& b) {
  ElementIndices rest(a.size());
  for (std::size_t k = 0; k < a.size(); ++k) {
    std::ranges::set_difference(a[k], b[k], std::back_inserter(rest[k]));
  }
  return rest;
}

ElementIndices subsampleIndices(const ElementIndices& elements, std::int64_t count) {
  ElementIndices few;
  for (const Ints& some : elements) {
    const std::int64_t taken = std::min(count, std::ssize(some));
    Ints& chosen = few.emplace_back();
    for (std::int64_t i = 0; i < taken; ++i) chosen.push_back(some[i * std::ssize(some) / taken]);
  }
  return few;
}

}  // namespace nnconform::judging
