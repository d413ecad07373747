#include <functional>

#include "reference/numbers/range.h"

namespace nnconform::reference {
namespace {

/// What rounding alone may make of the product, in any order.
Range roundedProduct(const Row<Range>& factors, const Format& format) {
  double oddPart = 1;
  double roundings = -1;
  for (std::int64_t i = 0; i < factors.size(); ++i) {
    const Range x = factors[i];
    const double odd = x.isPoint() ? std::abs(x.low) / quantumOf(x.low) : kInfinity;
    oddPart *= odd;
    roundings += odd == 1 ? 0 : 1;
  }
  // If the product of the odd parts fits the format, so does every partial product.
  if (!(oddPart * format.epsilon() > 2) || roundings < 1) return {};
  const double unit = format.epsilon() / 2;
  const Range error = Range::between(std::pow(1 - unit, roundings), std::pow(1 + unit, roundings));
  return exactProduct(fold(factors, exactProduct), error).finitePart().stepped().finitePart();
}

/// Whether the small factors alone underflow, or the large ones overflow.
bool mayLeaveTheRange(const Row<Range>& factors, const Arithmetic& arithmetic) {
  double small = 1;
  double large = 1;
  for (std::int64_t i = 0; i < factors.size(); ++i) {
    small *= std::min(factors[i].nearest(), 1.0);
    large *= std::max(factors[i].farthest(), 1.0);
  }
  return small < arithmetic.format.leastNormal || large > arithmetic.overflow;
}

/// Deals the factors out to some lanes, and multiplies the lanes in pairs: first neighbours, or
/// first those that lie half the lanes apart.
Range productInLanes(const Row<Range>& factors, std::int64_t count) {
  std::vector<Range> lanes(count, 1);
  for (std::int64_t i = 0; i < factors.size(); ++i)
    lanes[i % count] = lanes[i % count] * factors[i];
  std::vector<Range> neighbours = lanes;
  for (std::int64_t half = count / 2; half > 0; half /= 2) {
    for (std::int64_t i = 0; i < half; ++i) {
      lanes[i] = lanes[i] * lanes[i + half];
      neighbours[i] = neighbours[2 * i] * neighbours[2 * i + 1];
    }
  }
  return lanes.front() | neighbours.front();
}

}  // namespace

Range product(const Row<Range>& factors) {
  const Arithmetic& arithmetic = Arithmetic::current();
  const std::int64_t count = factors.size();
  Range result = fold(factors, std::multiplies{});
  if (arithmetic.exact || count < 3) return result;
  result |= roundedProduct(factors, arithmetic.format);
  if (!mayLeaveTheRange(factors, arithmetic)) return result;
  // Sorted, a long list of ordinary factors would give 0 or an infinity. So only the orders of real
  // kernels are excused that: backwards, and in vectors or work-groups.
  const Terms backwards = {count, [&](std::int64_t i) { return factors[count - 1 - i]; }};
  result |= fold(backwards, std::multiplies{});
  constexpr std::int64_t kLargestGroup = 1024;
  for (std::int64_t lanes = 2; lanes < 2 * count && lanes <= kLargestGroup; lanes *= 2) {
    result |= productInLanes(factors, lanes);
  }
  return result;
}

}  // namespace nnconform::reference
