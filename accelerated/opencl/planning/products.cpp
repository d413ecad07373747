#include "accelerated/opencl/planning/products.h"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/format.h>

#include "accelerated/opencl/planning/primitives.h"
#include "accelerated/opencl/planning/tail.h"

namespace nnconform::opencl {

using compiler::Step;
using compiler::View;

namespace {

constexpr std::int64_t kMaxBatchRank = kMaxRank;

void planProduct(Planner& planner, WindowedProduct product, Step step) {
  if (!planner.tuning().isGpu()) return planProductForCpu(planner, std::move(product), step);
  planProductForGpu(planner, std::move(product), std::move(step));
}

/// Plans a product whose left operand is one row as a reduction, since it is bound by memory. Gives
/// false if the operands' batches do not collapse to one axis.
bool planGemv(Planner& planner, const View& left, View right, Step step) {
  const std::int64_t b = left.rank() - 2;
  const Shape shape = {left.elementCount() / left.shape.back(), right.shape[b], right.shape[b + 1]};
  const std::optional<View> vector = left.reshaped({shape[0], shape[1], 1});
  std::optional<View> matrix = right.reshaped(shape);
  if (!vector || !matrix) return false;
  if (planner.isConstant(right) && matrix->strides[1] != 1) {
    // With consecutive terms, each sum takes one launch.
    matrix = planner.densified(matrix->permuted({0, 2, 1}), right.type).permuted({0, 2, 1});
  }
  step.sources = {*matrix, vector->broadcastTo(shape)};
  planWeightedSum(planner, std::move(step));
  return true;
}

void planConvolution(Planner& planner, const compiler::Convolution& convolution, Step step) {
  const View& source = step.sources[0];
  const View& filter = step.sources[1];
  const std::int64_t groups = convolution.groups;
  const std::int64_t images = source.shape[0];
  const std::int64_t channels = filter.shape[1];
  const Shape left = {groups, filter.shape[0] / groups, filter.shape[2], filter.shape[3], channels};
  WindowedProduct product = {
      .left = filter.permuted({0, 2, 3, 1}).split(left),
      .right = source.split({images, groups, 1, channels, source.shape[2], source.shape[3]}),
      .window = convolution.window,
      .image = {step.shape[2], step.shape[3]}};
  if (planner.usesGpuVectors()) {
    // The columns run through all images, so that small ones fill the blocks.
    product.right = product.right.permuted({1, 0, 3, 4, 5});
    product.transposedResult = groups == 1 && isStoredAlong(step, 1);
    permuteTail(step, product.transposedResult ? Ints{0, 2, 3, 1} : Ints{1, 0, 2, 3});
  } else {
    product.left = product.left.broadcastTo(withBatch(source, 1, left));
  }
  planProduct(planner, std::move(product), std::move(step));
}

}  // namespace

Shape withBatch(const View& view, std::int64_t batchRank, const Shape& rest) {
  Shape shape(view.shape.begin(), view.shape.begin() + batchRank);
  shape.insert(shape.end(), rest.begin(), rest.end());
  return shape;
}

void launchProduct(Planner& planner, LaunchWriter&& writer, const WindowedProduct& product,
                   const Blocking& blocking, const Step& step) {
  const std::int64_t b = product.batchRank();
  std::array<View, 2> batches = {product.left.permuted(axisRange(0, b)),
                                 product.right.permuted(axisRange(0, b))};
  compiler::collapse(batches);
  View left = product.left.permuted({b, b + 3, b + 1, b + 2});
  View right = product.right.permuted({b + 1, b + 2, b + 3, b});
  const std::int64_t batchRank = batches[0].rank();
  for (std::int64_t i = 0; i < (writer.specialized() ? batchRank : kMaxBatchRank); ++i) {
    const std::int64_t axis = std::max<std::int64_t>(batchRank - 1 - i, 0);
    left.strides.push_back(batches[0].strides[axis]);
    right.strides.push_back(batches[1].strides[axis]);
    writer.divisor(fmt::format("batch[{}]", i), batches[0].shape[axis]);
  }

  writeTail(writer, step);
  writer.define("MAX_BATCH_RANK", kMaxBatchRank);
  writer.view("left", left);
  writer.view("right", right);
  writer.form("leftChannelsAdjoin", left.strides[1] == 1);
  writer.form("rightChannelsAdjoin", right.strides[0] == 1);
  writer.form("batchRank", batchRank);
  writer.argument("rows", product.rows());
  writer.argument("columns", product.columns());
  writer.argument("channels", product.channels());
  writer.form("windowed", product.window.has_value());
  writer.window(product.window.value_or(compiler::Window{}), product.right.shape, product.image);
  writer.divisor("width", product.image[1]);
  writer.divisor("height", product.image[0]);
  writer.form("hasManyImages", product.imageCount() > 1);
  writer.divisor("blocksAcross", divideUp(product.columns(), blocking.columns));
  writer.divisor("blocksDown", divideUp(product.rows(), blocking.rows));
  writer.argument("blockRows", blocking.rows);
  writer.argument("partLength", blocking.partLength);
  planner.add(std::move(writer),
              blocking.blocks(product) * divideUp(product.channels(), blocking.partLength));
}

void planPrimitive(Planner& planner, compiler::Product /*product*/, Step step) {
  View left = step.sources[0];
  View right = step.sources[1];
  const std::int64_t b = left.rank() - 2;
  // Lanes run along the columns, so those should be many, and neighbours in the output.
  const std::int64_t m = step.shape[b];
  const std::int64_t n = step.shape[b + 1];
  if ((n < 8 && m > n) || (m >= 16 && isStoredAlong(step, b))) {
    Ints order = axisRange(0, b + 2);
    std::swap(order[b], order[b + 1]);
    left = step.sources[1].permuted(order);
    right = step.sources[0].permuted(order);
    permuteTail(step, order);
  }
  const std::int64_t depth = left.shape.back();
  const std::int64_t columns = right.shape.back();
  const std::int64_t rows = left.shape[b];
  if (planner.usesGpuVectors()) {
    if (rows == 1 && depth >= 32 && planGemv(planner, left, right, step)) return;
    // A shared left operand makes it a 1x1 convolution, whose blocks may span several matrices.
    if (b == 1 && left.shape[0] > 1 && left.strides[0] == 0 && rows >= 8 && columns < 512 &&
        columns % 64 != 0) {
      step.sources = {right.split({right.shape[0], depth, 1, columns}),
                      left.sliced(0, 0, 1).split({rows, depth, 1, 1})};
      step.shape = {right.shape[0], rows, 1, columns};
      return planConvolution(planner, {}, std::move(step));
    }
  }
  planProduct(planner,
              {.left = left.split(withBatch(left, b, {rows, 1, 1, depth})),
               .right = right.split(withBatch(right, b, {1, depth, 1, columns})),
               .image = {1, columns}},
              std::move(step));
}

void planPrimitive(Planner& planner, const compiler::Convolution& convolution, Step step) {
  const std::int64_t rows = step.sources[1].shape[0] / convolution.groups;
  if (rows < (planner.tuning().isGpu() ? 8 : 3)) {
    return planDirectly(planner, convolution, std::move(step));
  }
  planConvolution(planner, convolution, std::move(step));
}

}  // namespace nnconform::opencl
