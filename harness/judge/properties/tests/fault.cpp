#include "fault.h"

#include <algorithm>
#include <array>
#include <bit>
#include <format>
#include <utility>

namespace nnconform::properties {

Fault drawLocalFault(Random& random, std::int64_t termCount) {
  Fault fault;
  if (random.chance(0.25)) {
    const auto length = random.pick<std::int64_t>({1, 4, 16, 64, termCount / 8});
    // The first block, the last block, or one in between.
    const std::int64_t lastStart = termCount - std::min(length, termCount / 2);
    const auto start = random.pick<std::int64_t>({0, lastStart, random.between(0, lastStart)});
    fault.kind = FaultKind::DroppedTerms;
    fault.droppedTerms = {static_cast<std::size_t>(start), static_cast<std::size_t>(length)};
  } else {
    const float perturbation = std::ldexp(1.0F, static_cast<int>(random.between(-18, -2)));
    fault.region = static_cast<Region>(random.between(0, 3));
    fault.regionSeed = random.bits();
    fault.factor = random.pick({0.0F, -1.0F, 1 + perturbation});
  }
  if (fault.kind == FaultKind::DroppedTerms || random.chance(0.5)) {
    fault.sumIndex = random.between(0, 1023);
  }
  return fault;
}

Fault drawShorteningFault(Random& random) {
  return {.kind = FaultKind::ShortenedOperands,
          .fractionBitCount = random.pick({10, 7}),
          .truncates = random.chance(0.5)};
}

void scaleRegion(const Fault& fault, Array& array) {
  Random random(fault.regionSeed);
  const std::int64_t columnCount = array.shape.empty() ? 1 : array.shape.back();
  const std::int64_t rowCount = std::ssize(array.values) / columnCount;
  const std::int64_t tileSize = fault.region == Region::Tile ? random.pick({4, 8, 16}) : 1;
  const std::int64_t height = fault.region == Region::Column ? rowCount : tileSize;
  const std::int64_t width = fault.region == Region::Row ? columnCount : tileSize;
  const std::int64_t top = random.between(0, rowCount - 1) / height * height;
  const std::int64_t left = random.between(0, columnCount - 1) / width * width;
  for (std::int64_t row = top; row < std::min(top + height, rowCount); ++row) {
    for (std::int64_t column = left; column < std::min(left + width, columnCount); ++column) {
      array.values[row * columnCount + column] *= fault.factor;
    }
  }
}

void shortenOperand(const Fault& fault, Array& array) {
  const int shift = 23 - fault.fractionBitCount;
  for (float& value : array.values) {
    auto bits = std::bit_cast<std::uint32_t>(value);
    if (!fault.truncates) bits += (1U << (shift - 1)) - 1 + (bits >> shift & 1);  // Ties to even.
    value = std::bit_cast<float>(bits >> shift << shift);
  }
}

std::string describeFault(const Fault& fault) {
  if (fault.kind == FaultKind::ShortenedOperands) {
    return std::format("operands {} to {} fraction bits", fault.truncates ? "truncated" : "rounded",
                       fault.fractionBitCount);
  }
  const std::string location =
      fault.sumIndex ? std::format("sum {} modulo the count", *fault.sumIndex) : "the output";
  if (fault.kind == FaultKind::DroppedTerms) {
    return std::format("{} terms dropped at {} in {}", fault.droppedTerms.length,
                       fault.droppedTerms.start, location);
  }
  constexpr std::array kRegionNames = {"row", "column", "tile", "element"};
  return std::format("{} times {} in {}", kRegionNames.at(std::to_underlying(fault.region)),
                     fault.factor, location);
}

}  // namespace nnconform::properties
