#include <algorithm>

#include "opset/operators/activation.h"
#include "opset/operators/family.h"

namespace nnconform {
namespace {

enum : std::size_t { kScale = 1, kZeroPoint };

void requireBlocks(const Call& call) {
  const Shape& shape = call[0].shape();
  const Shape& blocks = call[kScale].shape();
  const auto divides = [](std::int64_t count, std::int64_t size) { return size % count == 0; };
  require(std::ranges::equal(blocks, shape, divides),
          "scale has shape {}, which does not divide the input's shape, {}, axis by axis", blocks,
          shape);
  requireShape(call, kZeroPoint, blocks);
}

Descriptors inferQuantize(const Call& call) {
  requireBlocks(call);
  return {{call[kZeroPoint].dataType(), call[0].shape()}};
}

Descriptors inferDequantize(const Call& call) {
  requireBlocks(call);
  return {{call[kScale].dataType(), call[0].shape()}};
}

/// Repeats each element of `x` over its block, so that the result broadcasts to `shape`.
Operand expandBlocks(Operand x, const Shape& shape) {
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    Shape grown = x.shape();
    if (grown[axis] == 1 || grown[axis] == shape[axis]) continue;
    const std::int64_t inner = elementCount(std::span(grown).subspan(axis + 1));
    const std::int64_t outer = elementCount(grown) / inner;
    const std::int64_t blockSize = shape[axis] / grown[axis];
    grown[axis] = shape[axis];
    x = reshape(expand(reshape(x, {outer, 1, inner}), {outer, blockSize, inner}), grown);
  }
  return x;
}

/// The specification clamps to 0..255 whatever the type. This clamps to the output type's bounds,
/// in a type that holds them exactly.
Operands decomposeQuantize(const Call& call) {
  const Operand& x = call[0];
  const DataType type = call[kZeroPoint].dataType();
  const Operand steps = apply("roundEven", {x / expandBlocks(call[kScale], x.shape())});
  constexpr Number kBeyondAnyType = 0x1p40;
  const Operand bounded = apply("clamp", {cast(steps, DataType::Float32)},
                                ClampOptions{-kBeyondAnyType, kBeyondAnyType});
  const Operand shifted = cast(bounded, DataType::Int64) +
                          expandBlocks(cast(call[kZeroPoint], DataType::Int64), x.shape());
  return {cast(apply("clamp", {shifted}, ClampOptions{lowest(type), highest(type)}), type)};
}

Operands decomposeDequantize(const Call& call) {
  const Shape& shape = call[0].shape();
  const DataType type = call[kScale].dataType();
  return {(cast(call[0], type) - expandBlocks(cast(call[kZeroPoint], type), shape)) *
          expandBlocks(call[kScale], shape)};
}

}  // namespace

std::vector<Operator> quantizationOperators() {
  constexpr Types kQuantized = {
      kFourBitIntegers | kEightBitIntegers | DataTypeSet{DataType::Int32, DataType::Uint32},
      kEightBitIntegers};
  return {
      {"quantizeLinear",
       {operand("input", kFloatTypes), sameType(operand("scale", kFloatTypes)),
        operand("zeroPoint", kQuantized)},
       {operand("output", kQuantized)},
       {},
       inferQuantize,
       decomposeQuantize},
      {"dequantizeLinear",
       {operand("input", kQuantized), operand("scale", kFloatTypes),
        sameType(operand("zeroPoint", kQuantized))},
       {operand("output", kFloatTypes)},
       {},
       inferDequantize,
       decomposeDequantize},
  };
}

}  // namespace nnconform
