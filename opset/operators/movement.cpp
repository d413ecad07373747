#include "opset/operators/movement.h"

#include <numeric>

#include "opset/operators/family.h"

namespace nnconform {
namespace {

Descriptors inferConcat(const Call& call) {
  const std::int64_t axis = call.options.as<ConcatOptions>().axis;
  requireAxis(axis, call[0].rank());
  Shape shape = call[0].shape();
  std::int64_t total = 0;
  for (const Operand& input : call.inputs) {
    if (input.rank() == call[0].rank()) shape[axis] = input.shape()[axis];
    require(input.shape() == shape, "shapes {} and {} may differ only along axis {}",
            call[0].shape(), input.shape(), axis);
    total += shape[axis];
  }
  shape[axis] = total;
  return {{call[0].dataType(), shape}};
}

Descriptors inferExpand(const Call& call) {
  const Shape& shape = call.options.as<NewShapeOptions>().newShape;
  requireBroadcastsTo("input", call[0].shape(), shape);
  return {{call[0].dataType(), shape}};
}

Descriptors inferReshape(const Call& call) {
  const Descriptor output = {call[0].dataType(), call.options.as<NewShapeOptions>().newShape};
  validate(output);
  require(output.elementCount() == call[0].descriptor().elementCount(),
          "newShape {} has {} elements, and the input has {}", output.shape, output.elementCount(),
          call[0].descriptor().elementCount());
  return {output};
}

Descriptors inferPad(const Call& call) {
  const auto& options = call.options.as<PadOptions>();
  requireLength("beginningPadding", options.beginningPadding, call[0].rank());
  requireLength("endingPadding", options.endingPadding, call[0].rank());
  Shape shape = call[0].shape();
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const std::int64_t before = options.beginningPadding[axis];
    const std::int64_t after = options.endingPadding[axis];
    require(options.mode != PaddingMode::Reflection || std::max(before, after) < shape[axis],
            "reflection pads axis {} by {}, and must pad by less than its size, {}", axis,
            std::max(before, after), shape[axis]);
    shape[axis] += before + after;
  }
  return {{call[0].dataType(), shape}};
}

Descriptors inferReverse(const Call& call) {
  requireAxes("axes", call.options.as<ReverseOptions>().axesFor(call[0].rank()), call[0].rank());
  return likeInput(call);
}

Descriptors inferSlice(const Call& call) {
  const auto& options = call.options.as<SliceOptions>();
  const Ints strides = options.stridesFor(call[0].rank());
  requireLength("starts", options.starts, call[0].rank());
  requirePositive("sizes", options.sizes, call[0].rank());
  requirePositive("strides", strides, call[0].rank());
  Shape shape = call[0].shape();
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const std::int64_t size = options.sizes[axis];
    require(options.starts[axis] + size <= shape[axis],
            "along axis {}, start {} plus size {} runs past the input's size, {}", axis,
            options.starts[axis], size, shape[axis]);
    shape[axis] = (size + strides[axis] - 1) / strides[axis];
  }
  return {{call[0].dataType(), shape}};
}

Ints partSizes(const Splits& splits, std::int64_t whole) {
  const auto* const list = std::get_if<Ints>(&splits);
  const std::int64_t count = list != nullptr ? std::ssize(*list) : std::get<std::int64_t>(splits);
  require(count >= 1 && count <= kMaxSequenceLength,
          "splits asks for {} parts, and there must be from 1 to {}", count, kMaxSequenceLength);
  if (list == nullptr) {
    require(whole % count == 0, "splits is {}, which does not divide the size, {}", count, whole);
    Ints equal(count, whole / count);
    return equal;
  }
  require(std::reduce(list->begin(), list->end()) == whole,
          "splits is {}, which does not add up to the size, {}", *list, whole);
  return *list;
}

Descriptors inferSplit(const Call& call) {
  const auto& [splits, axis] = call.options.as<SplitOptions>();
  requireAxis(axis, call[0].rank());
  Descriptors parts;
  for (const std::int64_t size : partSizes(splits, call[0].shape()[axis])) {
    parts.emplace_back(call[0].descriptor()).shape[axis] = size;
  }
  return parts;
}

Operands decomposeSplit(const Call& call) {
  const auto& [splits, axis] = call.options.as<SplitOptions>();
  Operands parts;
  std::int64_t start = 0;
  for (const std::int64_t size : partSizes(splits, call[0].shape()[axis])) {
    parts.push_back(sliceAxis(call[0], axis, start, size));
    start += size;
  }
  return parts;
}

Descriptors inferTile(const Call& call) {
  const Ints& repetitions = call.options.as<TileOptions>().repetitions;
  requirePositive("repetitions", repetitions, call[0].rank());
  Shape shape = call[0].shape();
  for (std::size_t axis = 0; axis < shape.size(); ++axis) shape[axis] *= repetitions[axis];
  return {{call[0].dataType(), shape}};
}

Descriptors inferTranspose(const Call& call) {
  const Ints permutation = call.options.as<TransposeOptions>().permutationFor(call[0].rank());
  requireLength("permutation", permutation, call[0].rank());
  requireAxes("permutation", permutation, call[0].rank());
  return {{call[0].dataType(), pick(call[0].shape(), permutation)}};
}

OperandSpec sequence(std::string_view name) {
  OperandSpec spec = sameType(operand(name, kAnyRequiringInt32, rankFrom(1)));
  spec.presence = OperandSpec::kSequence;
  return spec;
}

}  // namespace

std::vector<Operator> movementOperators() {
  return {
      {"concat",
       {sequence("inputs")},
       {operand("output", kAnyRequiringInt32, rankFrom(1))},
       ConcatOptions{},
       inferConcat},
      unary("expand", kAnyRequiringInt32, {}, NewShapeOptions{}, inferExpand),
      unary("pad", kAnyRequiringFloats, {}, PadOptions{}, inferPad),
      unary("reshape", kAnyRequiringBytes, {}, NewShapeOptions{}, inferReshape),
      unary("reverse", kAnyRequiringInt32, {}, ReverseOptions{}, inferReverse),
      unary("slice", kAnyRequiringBytes, {}, SliceOptions{}, inferSlice),
      {"split",
       {operand("input", kAnyRequiringInt32, rankFrom(1))},
       {sequence("outputs")},
       SplitOptions{},
       inferSplit,
       decomposeSplit},
      unary("tile", kAnyRequiringInt32, {}, TileOptions{}, inferTile),
      unary("transpose", kAnyRequiringInt32, {}, TransposeOptions{}, inferTranspose),
      unary("triangular", kAnyRequiringFloats, rankFrom(2), TriangularOptions{}, likeInput),
  };
}

}  // namespace nnconform
