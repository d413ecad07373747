#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "arithmetic.h"
#include "array.h"
#include "testcases/random.h"

namespace nnconform::properties {

enum class FaultKind : std::uint8_t { ScaledRegion, DroppedTerms, ShortenedOperands };

/// A part of a tensor that is viewed as a matrix whose rows are along the last axis.
enum class Region : std::uint8_t { Row, Column, Tile, Element };

struct Fault {
  FaultKind kind = FaultKind::ScaledRegion;
  /// Selects the faulty operator among those with a sum, modulo their count. If it is absent, the
  /// region is in the graph's first output, and a rerun is correct, as with a fusion bug.
  /// Shortened operands affect every contraction.
  std::optional<std::size_t> sumIndex;
  Region region = Region::Element;
  std::uint64_t regionSeed = 0;
  float factor = 0;  ///< 0 zeroes the region, and -1 negates it.
  TermRange droppedTerms = {};
  int fractionBitCount = 0;  ///< 10 for TF32, and 7 for bfloat16.
  bool truncates = false;
};

/// A zeroed, negated or perturbed region, or a dropped block of a sum of `termCount` terms.
Fault drawLocalFault(Random& random, std::int64_t termCount);
Fault drawShorteningFault(Random& random);

void scaleRegion(const Fault& fault, Array& array);
void shortenOperand(const Fault& fault, Array& array);

std::string describeFault(const Fault& fault);

}  // namespace nnconform::properties
