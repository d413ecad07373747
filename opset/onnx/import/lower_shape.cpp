// Operators that rearrange a tensor in a way that is fixed at build time.

#include <algorithm>

#include "opset/onnx/import/lowerings.h"
#include "opset/operators/family.h"
#include "opset/operators/layout.h"
#include "opset/operators/movement.h"

namespace nnconform::onnx {
namespace {

Operands lowerReshape(NodeReader& n) {
  const Operand x = n[0];
  Shape shape = n.listOrInput("shape", 1);
  const bool copiesZeros = !n.flag("allowzero");
  std::int64_t rest = x.descriptor().elementCount();
  for (std::int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] == 0 && copiesZeros) shape[axis] = x.shape()[fromFront(axis, x.rank())];
    if (shape[axis] > 0) rest /= shape[axis];
  }
  const auto inferred = std::ranges::find(shape, -1);
  if (inferred != shape.end()) *inferred = rest;
  return {reshaped(x, shape)};
}

Operands lowerFlatten(NodeReader& n) {
  const Operand x = n[0];
  const std::int64_t axis = n.integer("axis", 1) == x.rank() ? x.rank() : n.axis(1);
  const std::span shape(x.shape());
  return {reshaped(x, {elementCount(shape.first(axis)), elementCount(shape.subspan(axis))})};
}

Operands lowerSqueeze(NodeReader& n) {
  const Operand x = n[0];
  const Ints axes = fromFront(n.listOrInput("axes", 1), x.rank());
  Shape shape;
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    const bool goes = axes.empty() ? x.shape()[axis] == 1 : std::ranges::count(axes, axis) != 0;
    if (!goes) shape.push_back(x.shape()[axis]);
  }
  return {reshaped(x, shape)};
}

Operands lowerUnsqueeze(NodeReader& n) {
  Shape shape = n[0].shape();
  Ints axes = n.listOrInput("axes", 1);
  axes = fromFront(axes, std::ssize(shape) + std::ssize(axes));
  std::ranges::sort(axes);
  for (const std::int64_t axis : axes) shape.insert(shape.begin() + axis, 1);
  return {reshaped(n[0], shape)};
}

Operands lowerTranspose(NodeReader& n) {
  if (!n.hasAttribute("perm")) return {apply("transpose", {n[0]})};
  return {permuted(n[0], n.list("perm"))};
}

Operands lowerConcat(NodeReader& n) {
  const std::int64_t axis = n.integer("axis");
  Operands parts;
  for (std::size_t i = 0; i < n.inputCount(); ++i) {
    if (n.optional(i)) parts.push_back(n[i]);
  }
  if (parts.size() <= 1) return {parts.empty() ? Operand{} : parts[0]};
  return {concat(parts, fromFront(axis, parts[0].rank()))};
}

/// The part of `x` that takes `count` steps along an axis. It is null if that leaves nothing.
Operand stepAlong(const Operand& x, std::int64_t axis, std::int64_t start, std::int64_t step,
                  std::int64_t count) {
  if (count <= 0) return {};
  if (count == 1) step = 1;
  const std::int64_t extent = (count - 1) * std::abs(step) + 1;
  SliceOptions options{Ints(x.rank(), 0), x.shape(), Ints(x.rank(), 1)};
  options.starts[axis] = step > 0 ? start : start + 1 - extent;
  options.sizes[axis] = extent;
  (*options.strides)[axis] = std::abs(step);
  const bool isWhole = count == x.shape()[axis] && options.starts[axis] == 0;
  const Operand part = isWhole ? x : apply("slice", {x}, options);
  return step > 0 ? part : apply("reverse", {part}, ReverseOptions{Ints{axis}});
}

Operands lowerSplit(NodeReader& n) {
  const std::int64_t axis = n.axis(0);
  const std::int64_t whole = n[0].shape()[axis];
  const auto count = static_cast<std::int64_t>(n.outputCount());
  expect(count > 0 && n.integer("num_outputs", count) == count, "num_outputs is wrong");
  Ints sizes = n.listOrInput("split", 1);
  if (sizes.empty()) {
    sizes.assign(count, (whole + count - 1) / count);
    sizes.back() = whole - sizes.back() * (count - 1);
  }
  expect(std::ssize(sizes) == count, "there are {} sizes for {} outputs", sizes.size(), count);
  // Slices of a constant fold, and a slice may be empty.
  if (n.known(0) == nullptr && std::ranges::count(sizes, 0) == 0) {
    return applyAll("split", {n[0]}, SplitOptions{sizes, axis});
  }
  Operands parts;
  std::int64_t start = 0;
  for (const std::int64_t size : sizes) {
    parts.push_back(stepAlong(n[0], axis, start, 1, checkedSize("split", size, 0)));
    start += size;
  }
  expect(start == whole, "the parts add up to {}, and the input has {}", start, whole);
  return parts;
}

Operands lowerSlice(NodeReader& n) {
  Operand x = n[0];
  const Ints starts = n.listOrInput("starts", 1);
  const Ints ends = n.listOrInput("ends", 2);
  Ints axes = n.listOrInput("axes", 3);
  Ints steps = n.integers(4);
  axes = fromFront(axes.empty() ? axisRange(0, std::ssize(starts)) : axes, x.rank());
  if (steps.empty()) steps.assign(starts.size(), 1);
  expect(ends.size() == starts.size() && axes.size() == starts.size() &&
             steps.size() == starts.size() && std::ranges::count(steps, 0) == 0,
         "starts, ends, axes and steps must be equally long, and no step may be 0");
  for (std::size_t i = 0; i < axes.size() && x; ++i) {
    const std::int64_t size = x.shape()[axes[i]];
    const std::int64_t step = std::clamp(steps[i], -size, size);
    const auto position = [&](std::int64_t given, std::int64_t least) {
      return std::clamp(given < 0 ? given + size : given, least, step > 0 ? size : size - 1);
    };
    const std::int64_t start = position(starts[i], 0);
    const std::int64_t distance =
        step > 0 ? position(ends[i], 0) - start : start - position(ends[i], -1);
    x = stepAlong(x, axes[i], start, step, (distance + std::abs(step) - 1) / std::abs(step));
  }
  return {x};
}

Operands lowerExpand(NodeReader& n) {
  const Ints sizes = n.integers(1);
  for (const std::int64_t size : sizes) checkedSize("shape", size, 0);
  const Shape shape = broadcast(n[0].shape(), sizes);
  if (std::ranges::count(sizes, 0) != 0) return {Operand{}};
  return {shape == n[0].shape() ? n[0] : expand(n[0], shape)};
}

Operands lowerTile(NodeReader& n) { return {apply("tile", {n[0]}, TileOptions{n.integers(1)})}; }

Operands lowerTrilu(NodeReader& n) {
  const Number diagonal = n.optional(1) ? castNumber(n.number(1), DataType::Int32) : 0;
  return {apply("triangular", {n[0]},
                TriangularOptions{n.flag("upper", true), static_cast<std::int32_t>(diagonal)})};
}

/// Padding that repeats the input with a period, by wrapping or by reflecting, at any width.
Operand padPeriodically(const NodeReader& n, const Operand& x, std::int64_t axis,
                        std::int64_t before, std::int64_t after, bool reflects) {
  if (before == 0 && after == 0) return x;
  const std::int64_t size = x.shape()[axis];
  const std::int64_t period = reflects ? std::max<std::int64_t>(2 * size - 2, 1) : size;
  Ints sources = n.tablePositions(before + size + after);
  for (std::int64_t& source : sources) {
    source = ((source - before) % period + period) % period;
    if (source >= size) source = period - source;
  }
  return gathered(x, axis, sources);
}

Operands lowerPad(NodeReader& n) {
  constexpr std::array<std::string_view, 4> kModes = {"constant", "edge", "reflect", "wrap"};
  const std::size_t mode = n.choice("mode", kModes);
  Operand x = n[0];
  const Ints pads = n.listOrInput("pads", 1);
  const Ints axes = n.optional(3) ? fromFront(n.integers(3), x.rank()) : axisRange(0, x.rank());
  expect(pads.size() == 2 * axes.size(), "pads has {} items for {} axes", pads.size(), axes.size());
  PadOptions options{Ints(x.rank(), 0), Ints(x.rank(), 0), PaddingMode::Constant,
                     n.optional(2) ? n.number(2) : n.real("value", 0)};
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::int64_t axis = axes[i];
    const std::int64_t before = checkedSize("pads", pads[i], -kMaxDimension);
    const std::int64_t after = checkedSize("pads", pads[axes.size() + i], -kMaxDimension);
    const std::int64_t front = options.beginningPadding[axis] = std::max<std::int64_t>(before, 0);
    const std::int64_t back = options.endingPadding[axis] = std::max<std::int64_t>(after, 0);
    // Negative padding crops.
    const std::int64_t size = x.shape()[axis] + (before - front) + (after - back);
    if (size != x.shape()[axis]) x = sliceAxis(x, axis, front - before, size);
    const bool reflects = kModes[mode] == "reflect";
    if (kModes[mode] == "wrap" || (reflects && std::max(front, back) >= size)) {
      x = padPeriodically(n, x, axis, front, back, reflects);
      options.beginningPadding[axis] = options.endingPadding[axis] = 0;
    }
  }
  if (kModes[mode] == "wrap") return {x};
  options.mode = static_cast<PaddingMode>(mode);
  return {apply("pad", {x}, options)};
}

Operands lowerCenterCropPad(NodeReader& n) {
  Operand x = n[0];
  const Ints sizes = n.integers(1);
  const Ints axes =
      n.hasAttribute("axes") ? fromFront(n.list("axes"), x.rank()) : axisRange(0, x.rank());
  expect(sizes.size() == axes.size(), "there are {} sizes for {} axes", sizes.size(), axes.size());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::int64_t excess = x.shape()[axes[i]] - checkedSize("shape", sizes[i]);
    x = excess > 0 ? sliceAxis(x, axes[i], excess / 2, sizes[i])
                   : padAxis(x, axes[i], -excess / 2, -excess + excess / 2);
  }
  return {x};
}

/// Moves square blocks between the channels and the image. In "DCR" order, a block's cells are the
/// outer part of a channel's number, and in "CRD" the inner.
Operands moveBlocks(NodeReader& n, bool toSpace) {
  constexpr std::array<std::string_view, 2> kModes = {"DCR", "CRD"};
  const std::string_view inDepth = n.choice("mode", kModes) == 0 ? "nyxchw" : "ncyxhw";
  constexpr std::string_view kInSpace = "nchywx";
  const Shape& shape = n[0].shape();
  expect(shape.size() == 4, "the input has rank {}, and must have rank 4", shape.size());
  const std::int64_t block = checkedSize("blocksize", n.integer("blocksize"));
  const std::int64_t channels = toSpace ? shape[1] / block / block : shape[1];
  const std::int64_t height = toSpace ? shape[2] : shape[2] / block;
  const std::int64_t width = toSpace ? shape[3] : shape[3] / block;
  const Shape parts = {shape[0], channels, height, block, width, block};
  if (toSpace) {
    const Operand split = reshape(n[0], toLayout(parts, kInSpace, inDepth));
    return {reshape(transpose(split, layoutPermutation(inDepth, kInSpace)),
                    {shape[0], channels, height * block, width * block})};
  }
  const Operand moved = transpose(reshape(n[0], parts), layoutPermutation(kInSpace, inDepth));
  return {reshape(moved, {shape[0], channels * block * block, height, width})};
}

}  // namespace

Lowerings shapeLowerings() {
  return {
      {"CenterCropPad", lowerCenterCropPad},
      {"Concat", lowerConcat},
      {"DepthToSpace", [](NodeReader& n) { return moveBlocks(n, true); }},
      {"Expand", lowerExpand},
      {"Flatten", lowerFlatten},
      {"Pad", lowerPad},
      {"Reshape", lowerReshape},
      {"Slice", lowerSlice},
      {"SpaceToDepth", [](NodeReader& n) { return moveBlocks(n, false); }},
      {"Split", lowerSplit},
      {"Squeeze", lowerSqueeze},
      {"Tile", lowerTile},
      {"Transpose", lowerTranspose},
      {"Trilu", lowerTrilu},
      {"Unsqueeze", lowerUnsqueeze},
  };
}

}  // namespace nnconform::onnx
