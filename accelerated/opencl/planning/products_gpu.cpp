// Products in the GPU shape, on `kernels/product_gpu.cl` or on `kernels/product_matrix.cl`.

#include <algorithm>
#include <functional>
#include <utility>

#include "accelerated/opencl/planning/primitives.h"
#include "accelerated/opencl/planning/products.h"
#include "accelerated/opencl/planning/tail.h"

namespace nnconform::opencl {

using compiler::Step;
using compiler::View;

namespace {

/// What one work-group computes.
struct BlockShape {
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t depth = 16;    ///< The terms of a stage.
  std::int64_t maxLanes = 4;  ///< The alignment of the lines of sums that it stages, in floats.
};

/// The elements of `copyChunk` in `kernels/matrix_tile.cl`.
constexpr std::int64_t kChunk = 8;

/// The largest block, which loads the least for each product, that keeps the device busy. It grows
/// from a square of `side` to twice that, and for a thin product shrinks to `minRows`.
BlockShape chooseBlock(const WindowedProduct& product, const Tuning& tuning, std::int64_t side,
                       std::int64_t minRows) {
  Blocking blocking = {side, side};
  const auto grow = [&](std::int64_t& length, std::int64_t extent) {
    if (extent > length && 4 * blocking.blocks(product) > 7 * tuning.units) length *= 2;
  };
  grow(blocking.columns, product.columns());
  grow(blocking.rows, product.rows());
  while (blocking.rows > minRows && product.rows() <= blocking.rows / 2) blocking.rows /= 2;
  return {blocking.rows, blocking.columns};
}

/// Adds the launches of a product. `beginLaunch` writes what only its kernel needs. A deep product
/// with few blocks is split by channel, into parts of at least `minPartTerms` that a reduction
/// adds.
void launchBlocks(Planner& planner, const WindowedProduct& product, const BlockShape& block,
                  std::int64_t minPartTerms, Step step,
                  const std::function<LaunchWriter(const Variant&, const Blocking&)>& beginLaunch) {
  const Tuning& tuning = planner.tuning();
  Blocking blocking = {block.rows, block.columns, product.channels()};
  const std::int64_t partCount =
      std::min({4 * tuning.units / blocking.blocks(product), product.terms() / minPartTerms,
                product.channels() / block.depth});
  // Large blocks are busy enough, and two parts do not repay the step that adds them up.
  if (partCount > 2 && block.rows * block.columns < 32 * tuning.group &&
      planner.canAllocate(DataType::Float32, partCount * elementCount(step.shape))) {
    blocking.partLength =
        divideUp(divideUp(product.channels(), partCount), block.depth) * block.depth;
  }
  const auto launch = [&](const Step& part) {
    const std::int64_t lineLength = product.transposedResult ? product.rows() : product.columns();
    std::int64_t lanes = planner.usesGpuVectors() ? findTailLanes(part, block.maxLanes) : 1;
    while (lineLength % lanes != 0) lanes = lanes == 8 ? 4 : 1;
    LaunchWriter writer = beginLaunch({.lanes = lanes, .aligned = true}, blocking);
    writer.define("BLOCK_ROWS", block.rows);
    writer.define("BLOCK_COLUMNS", block.columns);
    writer.define("DEPTH", block.depth);
    writer.define("TRANSPOSED_RESULT", product.transposedResult);
    launchProduct(planner, std::move(writer), product, blocking, part);
  };
  if (blocking.partLength >= product.channels()) return launch(step);

  const View partial = planner.scratch(
      DataType::Float32,
      {1, divideUp(product.channels(), blocking.partLength), elementCount(step.shape)});
  launch(storing(step, partial));
  step.sources = {partial};
  planPrimitive(planner, compiler::Reduce{compiler::Reduce::kSum}, std::move(step));
}

/// Whether an operand can be loaded in aligned fours, along its channels if they adjoin and
/// otherwise along the `other` axis.
bool liesInFours(const View& view, std::int64_t channels, std::int64_t other) {
  const std::int64_t along = view.strides[channels] == 1 ? channels : other;
  return view.strides[along] == 1 && findAlignedLanes(view, along, 4) == 4;
}

/// The channels of a stage: as many as are useful, and as fit in local memory.
std::int64_t chooseStageDepth(const BlockShape& block, std::int64_t side, std::int64_t channels) {
  const std::int64_t sides = (block.rows + block.columns) / side;
  if (sides == 16 || (channels <= 8 && block.rows > side)) return 8;
  return sides <= 6 && channels >= 64 ? 32 : 16;
}

void planPortableProduct(Planner& planner, WindowedProduct product, Step step) {
  const Tuning& tuning = planner.tuning();
  const bool specialized = planner.specialized();
  const std::int64_t side = tuning.group == Tuning::kSmallGroup ? 8 : 16;
  BlockShape block = {4 * side, 4 * side};
  if (specialized) {
    block = chooseBlock(product, tuning, 4 * side, side);
    block.depth = chooseStageDepth(block, side, product.channels());
    if (product.window && product.left.strides.back() != 1) {
      product.left = planner.densified(product.left, product.left.type);
    }
  }
  const std::int64_t b = product.batchRank();
  const auto chooseLoadWidth = [&](bool inFours, std::int64_t length) {
    return specialized && inFours && length * block.depth >= 4 * tuning.group ? 4 : 1;
  };
  const bool rightInFours = liesInFours(product.right, b + 1, b + 3) &&
                            (!product.window || product.right.strides[b + 1] == 1);
  const auto beginLaunch = [&](const Variant& variant, const Blocking& /*blocking*/) {
    LaunchWriter writer = planner.begin(Kernel::ProductGpu, variant);
    writer.define("SIDE", side);
    writer.define("LEFT_WIDTH", chooseLoadWidth(liesInFours(product.left, b + 3, b), block.rows));
    writer.define("RIGHT_WIDTH", chooseLoadWidth(rightInFours, block.columns));
    return writer;
  };
  launchBlocks(planner, product, block, 128, std::move(step), beginLaunch);
}

/// The operand in aligned chunks along `axis`: itself, or a copy whose lines are padded to whole
/// chunks. Nothing if that copy would not fit in a buffer.
std::optional<View> alignChunks(Planner& planner, const View& view, std::int64_t axis) {
  View padded = view;
  padded.shape[axis] = divideUp(view.shape[axis], kChunk) * kChunk;
  if (view.strides[axis] == 1 && findAlignedLanes(padded, axis, kChunk) == kChunk) return view;

  Ints order = axisRange(0, view.rank());
  std::rotate(order.begin() + axis, order.begin() + axis + 1, order.end());
  View source = view.permuted(order);
  const std::int64_t last = view.rank() - 1;
  for (std::int64_t i = 0; i < last; ++i) {
    if (source.strides[i] == 0) source.shape[i] = 1;
  }
  Shape shape = source.shape;
  shape[last] = padded.shape[axis];
  if (elementCount(shape) > kMaxDimension || !planner.canAllocate(view.type, elementCount(shape))) {
    return std::nullopt;
  }
  const auto dropPadding = [&](const View& copy) { return copy.sliced(last, 0, view.shape[axis]); };
  const View copy = planner.derive(source, view.type, shape,
                                   [&](const View& to) { planner.copy(source, dropPadding(to)); });
  View aligned = dropPadding(copy).permuted(compiler::inverse(order)).broadcastTo(view.shape);
  aligned.strides[axis] = 1;  // Also where the axis has one element.
  return aligned;
}

/// Gives false, and leaves the product to the portable kernel, if an operand cannot be aligned.
bool planMatrixProduct(Planner& planner, WindowedProduct product, const Step& step) {
  const std::int64_t b = product.batchRank();
  const auto align = [&](const View& view, std::int64_t channels, std::int64_t other) {
    const bool runsAlongOther = !product.window && view.strides[channels] != 1 &&
                                view.strides[other] == 1 && view.shape[other] >= kChunk;
    return alignChunks(planner, view, runsAlongOther ? other : channels);
  };
  const std::optional<View> left = align(product.left, b + 3, b);
  const std::optional<View> right = left ? align(product.right, b + 1, b + 3) : std::nullopt;
  if (!right) return false;
  product.left = *left;
  product.right = *right;

  const auto hasWholeChunks = [&](const View& view, std::int64_t channelAxis, std::int64_t length) {
    return (view.strides[channelAxis] == 1 ? product.channels() : length) % kChunk == 0;
  };
  // Four sub-groups, in a square. Their stages fill the 48 KiB that NVIDIA's OpenCL gives a group.
  constexpr std::int64_t kGroupSize = 128;
  constexpr std::int64_t kLocalBytes = 48 << 10;
  BlockShape block = chooseBlock(product, planner.tuning(), 64, 32);
  block.depth = block.rows + block.columns > 128 ? 32 : 64;
  block.maxLanes = 8;
  const std::int64_t stageBytes =
      (block.rows + block.columns) * block.depth * byteSize(DataType::Float16);
  const auto beginLaunch = [&](const Variant& variant, const Blocking& blocking) {
    LaunchWriter writer = planner.begin(Kernel::ProductMatrix, variant, kGroupSize);
    writer.define("MATRIX_PTX", planner.tuning().matrixUnits == MatrixUnits::Ptx);
    writer.define("WHOLE_CHUNKS", hasWholeChunks(*left, b + 3, product.rows()) &&
                                      hasWholeChunks(*right, b + 1, product.columns()));
    writer.define("STAGES", kLocalBytes / stageBytes);
    writer.define("SUBGROUPS_DOWN", 2);
    writer.divisor("termsPerTap", divideUp(blocking.partLength, kChunk) * kChunk);
    writer.divisor("tapsAcross", product.left.shape[b + 2]);
    return writer;
  };
  launchBlocks(planner, product, block, 512, step, beginLaunch);
  return true;
}

}  // namespace

void planProductForGpu(Planner& planner, WindowedProduct product, Step step) {
  const bool suitsMatrixUnits = planner.tuning().matrixUnits != MatrixUnits::Off &&
                                planner.specialized() && product.left.type == DataType::Float16 &&
                                product.right.type == DataType::Float16;
  if (suitsMatrixUnits && planMatrixProduct(planner, product, step)) return;
  planPortableProduct(planner, std::move(product), std::move(step));
}

}  // namespace nnconform::opencl
