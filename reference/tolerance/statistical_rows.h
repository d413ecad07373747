#pragma once

// The functions of a whole row of `Statistical` numbers, in place of the generic ones.

#include "reference/loops/rows.h"
#include "reference/numbers/statistical_sum.h"

namespace nnconform::reference {

/// The moments of `terms`, from independent partial sums that vectorize.
NNCONFORM_WIDE_LOOP inline SumMoments accumulateMoments(std::span<const Statistical> terms) {
  constexpr std::size_t kLaneCount = 8;
  using Lanes = std::array<double, kLaneCount>;
  Lanes sums = {};
  Lanes squareSums = {};
  Lanes absoluteSums = {};
  Lanes counts = {};
  Lanes variances = {};
  Lanes quanta;
  quanta.fill(kInfinity);
  for (std::size_t first = 0; first + kLaneCount <= terms.size(); first += kLaneCount) {
#pragma GCC unroll 1
    for (std::size_t i = 0; i < kLaneCount; ++i) {
      const SumMoments term = SumMoments::fromTerm(terms[first + i]);
      sums[i] += term.sum;
      squareSums[i] += term.squareSum;
      absoluteSums[i] += term.absoluteSum;
      counts[i] += term.count;
      quanta[i] = std::min(quanta[i], term.quantum);
      variances[i] += term.variance;
    }
  }
  SumMoments total;
  for (std::size_t i = 0; i < kLaneCount; ++i) {
    total.add({sums[i], squareSums[i], absoluteSums[i], counts[i], quanta[i], variances[i]});
  }
  for (const Statistical& term : terms.last(terms.size() % kLaneCount))
    total.add(SumMoments::fromTerm(term));
  return total;
}

template <class List>
  requires std::same_as<ItemOf<List>, Statistical>
Sum<Statistical> sum(const List& terms) {
  Sum<Statistical> total;
  std::array<Statistical, kBlockSize> block;
  for (std::int64_t first = 0; first < std::ssize(terms); first += kBlockSize) {
    const std::int64_t count = std::min(kBlockSize, std::ssize(terms) - first);
    readItems(terms, {first, count}, block.data());
    total.add(Sum<Statistical>(accumulateMoments(std::span(block).first(count))));
  }
  return total;
}

/// The errors are the largest of those of the items that may be the maximum.
inline Statistical maximum(const Row<Statistical>& list) {
  Statistical result = list[0];
  for (std::int64_t i = 1; i < list.size(); ++i) {
    if (list[i].value > result.value || std::isnan(list[i].value)) result = list[i];
  }
  const Statistical largest = result;
  for (std::int64_t i = 0; i < list.size(); ++i) {
    if (!list[i].isExact()) result = result.includeBranch(list[i], (list[i] < largest).overlap);
  }
  return result;
}

}  // namespace nnconform::reference
