// Products in the CPU shape, on `kernels/product_cpu.cl`.

#include <algorithm>
#include <utility>

#include "accelerated/opencl/planning/products.h"

namespace nnconform::opencl {

using compiler::Step;
using compiler::View;

namespace {

/// Puts the left operand's terms along one axis, as float32 if that fits in a buffer.
void flattenLeft(Planner& planner, WindowedProduct& product, bool isReadOften) {
  const std::int64_t b = product.batchRank();
  const Shape matrix = {product.rows(), product.terms()};
  const Shape flat = withBatch(product.left, b, matrix);
  View distinct = product.left;
  for (std::int64_t axis = 0; axis < b; ++axis) {
    if (distinct.strides[axis] == 0) distinct.shape[axis] = 1;
  }
  const DataType type = planner.canAllocate(DataType::Float32, distinct.elementCount())
                            ? DataType::Float32
                            : distinct.type;
  std::optional<View> left = product.left.reshaped(flat);
  if (!left || left->type != type || (isReadOften && left->strides.back() > 1)) {
    left = planner.densified(product.left, type).reshaped(flat);
  }
  if (!left) {  // Some of its terms are broadcast.
    const View expanded = planner.scratch(type, withBatch(distinct, b, matrix));
    planner.copy(distinct, expanded.split(distinct.shape));
    left = expanded.broadcastTo(flat);
  }
  product.left = left->split(product.left.shape);
  product.left.strides.back() = left->strides.back();
}

/// Stores a constant matrix on the right as panels of some width, if it is one, and says so.
bool packRight(Planner& planner, WindowedProduct& product, std::int64_t width, DataType type) {
  const std::int64_t b = product.batchRank();
  View& right = product.right;
  const bool isShared = std::all_of(right.strides.begin(), right.strides.begin() + b,
                                    [](std::int64_t stride) { return stride == 0; });
  const std::int64_t depth = product.channels();
  const std::int64_t whole = product.columns() / width;
  const std::int64_t rest = product.columns() % width;
  const Shape shape = {whole + (rest > 0), depth, width};
  if (product.window || !planner.isConstant(right) || !isShared || whole == 0 ||
      elementCount(shape) > kMaxDimension || !planner.canAllocate(type, elementCount(shape))) {
    return false;
  }
  const View matrix = right.permuted({b + 1, b + 3});
  const View panels = planner.derive(matrix, type, shape, [&](const View& to) {
    planner.copy(
        matrix.sliced(1, 0, whole * width).split({depth, whole, width}).permuted({1, 0, 2}),
        to.sliced(0, 0, whole));
    if (rest == 0) return;
    const View last = to.sliced(0, whole, 1).permuted({1, 2});
    planner.copy(matrix.sliced(1, whole * width, rest), last.sliced(1, 0, rest));
    // The products of the remaining columns are dropped, but must not come from unset memory.
    planner.copy(matrix.sliced(1, 0, width - rest), last.sliced(1, rest, width - rest));
  });
  right = {panels.storage, type, 0, right.shape, Ints(right.rank(), 0)};
  return true;
}

/// The rows of a register tile. Twelve sums, two vectors and a factor fill AVX2's 16 registers.
std::int64_t tileRowsFor(std::int64_t rows) {
  if (rows <= 2) return 1;
  // A tile of four rows takes a tenth longer for each of them.
  return divideUp(rows, 4) * 44 < divideUp(rows, 6) * 60 ? 4 : 6;
}

}  // namespace

void planProductForCpu(Planner& planner, WindowedProduct product, const Step& step) {
  constexpr std::int64_t kBlockVectors = 8;
  constexpr std::int64_t kMaxBlockRows = 144;
  const Tuning& tuning = planner.tuning();
  const bool specialized = planner.specialized();
  const std::int64_t rows = product.rows();
  const std::int64_t lanes = specialized ? tuning.lanes : 1;
  const std::int64_t tileRows = specialized ? tileRowsFor(rows) : 6;
  const std::int64_t tileVectors = tileRows == 1 ? kBlockVectors : 2;
  Blocking blocking = {kMaxBlockRows, kBlockVectors * lanes, product.channels()};

  flattenLeft(planner, product, specialized && product.columns() > blocking.columns);
  // A thin product waits for memory, and any other for arithmetic.
  const DataType panelType = tileRows == 1 ? product.right.type : DataType::Float32;
  const bool packed = specialized && packRight(planner, product, tileVectors * lanes, panelType);

  // Each block fetches its panels anew, so blocks are cut only as small as the cores need.
  while (blocking.rows > (packed ? 18 : 36) && blocking.blocks(product) < 4 * tuning.busyItems()) {
    blocking.rows /= 2;
  }
  blocking.rows = divideUp(divideUp(rows, divideUp(rows, blocking.rows)), tileRows) * tileRows;

  LaunchWriter writer = planner.begin(Kernel::ProductCpu, {.lanes = lanes});
  writer.define("PACKED", packed);
  writer.define("HALF_LEFT", product.left.type == DataType::Float16);
  writer.define("TILE_ROWS", tileRows);
  writer.define("TILE_VECTORS", tileVectors);
  writer.define("BLOCK_VECTORS", kBlockVectors);
  writer.define("MAX_BLOCK_ROWS", kMaxBlockRows);
  launchProduct(planner, std::move(writer), product, blocking, step);
}

}  // namespace nnconform::opencl
