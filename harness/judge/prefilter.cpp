#include "harness/judge/prefilter.h"

#include "reference/tolerance/brackets.h"

namespace nnconform::judging {
namespace {

/// An element's position in its bracket, in ULP. Fields of one size keep a loop vectorized.
struct ElementError {
  std::uint32_t isUnresolved;
  std::uint32_t error;
  std::uint32_t limit;  ///< On the side of the error.
};

constexpr std::uint32_t toBit(bool condition) { return condition ? 1 : 0; }

struct PrefilterStats {
  /// The resolution of `maxFraction`.
  static constexpr std::uint32_t kFractionScale = 64;

  /// Whether `record` would change anything. It has no branches. A product that overflows can only
  /// affect the choice of `closestToLimit`.
  std::uint32_t needsUpdate(const ElementError& x) const {
    return x.isUnresolved | toBit(x.error > maxError) |
           toBit(x.error * kFractionScale >= (maxFraction + 1) * x.limit);
  }

  void record(std::int64_t element, const ElementError& x) {
    if (x.isUnresolved != 0) return unresolved.push_back(element);
    if (x.error > maxError) mostUlpsOff = {element};
    maxError = std::max(maxError, x.error);
    const auto fraction =
        static_cast<std::uint32_t>(std::uint64_t{x.error} * kFractionScale / x.limit);
    if (fraction > maxFraction) closestToLimit = {element};
    maxFraction = std::max(maxFraction, fraction);
  }

  Ints unresolved;
  Ints mostUlpsOff;
  Ints closestToLimit;
  std::uint32_t maxError = 0;
  std::uint32_t maxFraction = 0;
};

/// Maps a float's bits to a scale on which consecutive values are 1 apart, with the values that are
/// not finite at both ends.
template <class Bits>
std::uint32_t toOrderedBits(Bits bits) {
  constexpr int kUnusedBits = 32 - 8 * sizeof(Bits);
  const std::uint32_t top = std::uint32_t{bits} << kUnusedBits;
  return (top ^ (-(top >> 31) | 1U << 31)) >> kUnusedBits;
}

template <class Bits>
NNCONFORM_WIDE_LOOP PrefilterStats classifyFloats(const Tensor& expected, const Tensor& computed,
                                                  const reference::Brackets& brackets,
                                                  reference::Mask mask,
                                                  const InconclusiveLimits& limits) {
  const std::uint32_t zero = toOrderedBits(Bits{0});
  const std::uint32_t binade = 1U << (reference::formatOf(expected.dataType()).precision - 1);
  const std::uint32_t top = std::numeric_limits<Bits>::max() - binade;
  // Past both of these, `isUninformative` may hold, and needs the element's interval.
  const auto maxWidth =
      static_cast<std::uint32_t>(std::min(limits.errorFraction, 1.0) * binade / 2);
  const auto maxError =
      static_cast<std::uint32_t>(std::min<double>(maxWidth, limits.errorUlps / 2));
  const auto measureError = [=, right = expected.elements<Bits>(),
                             given = computed.elements<Bits>(),
                             lows = brackets.low->elements<Bits>(),
                             highs = brackets.high->elements<Bits>()](std::int64_t i) {
    const std::uint32_t low = toOrderedBits(lows[i]);
    const std::uint32_t high = toOrderedBits(highs[i]);
    const std::uint32_t x = toOrderedBits(given[i]);
    const std::uint32_t center = toOrderedBits(right[i]);
    const std::uint32_t lesser = std::min(x, center);
    const std::uint32_t greater = std::max(x, center);
    // A bracket says nothing of the sign of a zero.
    const std::uint32_t isUnresolved =
        toBit(low < binade) | toBit(lesser < low) | toBit(greater > high) | toBit(high > top) |
        toBit(x == zero) | toBit(x == zero - 1) |
        (toBit(high - low > maxWidth) & toBit(greater - lesser > maxError));
    return ElementError{isUnresolved, greater - lesser, x > center ? high - center : center - low};
  };
  PrefilterStats stats;
  constexpr std::int64_t kBlockSize = 256;
  for (std::int64_t first = 0; first < std::ssize(mask); first += kBlockSize) {
    const std::int64_t end = std::min(first + kBlockSize, std::ssize(mask));
    std::uint32_t needsUpdate = 0;
    for (std::int64_t i = first; i < end; ++i)
      needsUpdate |= mask[i] & stats.needsUpdate(measureError(i));
    for (std::int64_t i = first; needsUpdate != 0 && i < end; ++i) {
      if (mask[i] != 0) stats.record(i, measureError(i));
    }
  }
  return stats;
}

/// Returns the elements of `masks` that their brackets do not resolve.
ElementIndices compareWithBrackets(const ComparisonContext& context, const Masks& masks,
                                   bool allowsFloat16Steps, ElementIndices& worstCandidates) {
  const std::vector<reference::Brackets> brackets = reference::bracketOutputs(
      context.graph, context.inputs, context.profile, allowsFloat16Steps, masks);
  if (brackets.empty()) return findIndices(masks);
  ElementIndices unresolved;
  ElementIndices mostUlpsOff;
  ElementIndices closestToLimit;
  for (std::size_t k = 0; k < brackets.size(); ++k) {
    const auto classify = context.expected[k].dataType() == DataType::Float16
                              ? classifyFloats<std::uint16_t>
                              : classifyFloats<std::uint32_t>;
    PrefilterStats stats = classify(context.expected[k], context.computed[k], brackets[k], masks[k],
                                    context.profile.inconclusive);
    unresolved.push_back(std::move(stats.unresolved));
    mostUlpsOff.push_back(stats.mostUlpsOff);
    closestToLimit.push_back(stats.closestToLimit);
  }
  worstCandidates = mergeIndices(worstCandidates, mergeIndices(mostUlpsOff, closestToLimit));
  return unresolved;
}

}  // namespace

PrefilterResult prefilterElements(const ComparisonContext& context, const Masks& masks) {
  PrefilterResult result = {.worstCandidates = ElementIndices(masks.size())};
  result.outsideTightBounds = compareWithBrackets(context, masks, false, result.worstCandidates);
  result.unresolved = result.outsideTightBounds;
  if (countElements(result.unresolved) > 0 && context.accepts(reference::kFloat16Arithmetic)) {
    result.unresolved = compareWithBrackets(context, context.makeMasks(result.unresolved), true,
                                            result.worstCandidates);
  }
  return result;
}

}  // namespace nnconform::judging
