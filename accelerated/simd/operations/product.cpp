// A task computes one tile of the result. It keeps a block of the left side in the second cache,
// and passes the right side by it in slabs of a few panels. Constants are packed once, in the order
// in which they are read; anything else is copied, and widened, just before it is used.

#include "accelerated/simd/operations/product.h"

#include "accelerated/simd/operations/direct.h"

namespace nnconform::simd {
namespace {

/// Up to here, multiplying takes less time than reading the right side.
constexpr Index kThinRows = 2;

/// The offset of a row-major position among the first `shape.size()` strides.
Index offsetAt(Index position, std::span<const Index> shape, std::span<const Index> strides) {
  Index offset = 0;
  for (Index axis = std::ssize(shape) - 1; axis >= 0 && position > 0; --axis) {
    offset += position % shape[axis] * strides[axis];
    position /= shape[axis];
  }
  return offset;
}

class StridedFactor final : public Factor {
 public:
  StridedFactor(const Kernels& kernels, View view, Index batchRank)
      : kernels_(kernels), view_(std::move(view)), batchRank_(batchRank) {
    depth_ = view_.permuted(axisRange(batchRank + 1, view_.rank()));
    compiler::collapse({&depth_, 1});
  }

  void load(const Context& context, Index batch, Range lanes, Range depth,
            const Tile& to) const override {
    const Index run = depth_.shape.back();
    for (Index k = depth.first; k < depth.end();) {
      const Index count = std::min(run - k % run, depth.end() - k);
      const Tile from = tileAt(context, batch, offsetAt(k, depth_.shape, depth_.strides));
      kernels_.copy(to.at(0, k - depth.first), from.at(lanes.first, 0), lanes.count, count);
      k += count;
    }
  }

  std::optional<Tile> find(const Context& context, Index batch) const override {
    if (depth_.rank() > 1) return std::nullopt;
    return tileAt(context, batch, 0);
  }

  const View* view() const override { return &view_; }

 private:
  Tile tileAt(const Context& context, Index batch, Index offset) const {
    offset += offsetAt(batch, std::span(view_.shape).first(batchRank_), view_.strides);
    return context.tile(view_, offset, view_.strides[batchRank_], depth_.strides.back());
  }

  const Kernels& kernels_;
  View view_;
  Index batchRank_;
  View depth_;
};

/// A constant factor as [matrix][block of depth][panel of lanes][depth][lane of the panel].
class PackedFactor {
 public:
  PackedFactor() = default;

  PackedFactor(Planner& planner, const Factor& factor, const Shape& batch, Index lanes,
               const Partition& depths, Index panel, DataType type)
      : batch_(batch),
        strides_(batch.size()),
        lanes_(roundUp(lanes, panel)),
        panel_(panel),
        type_(type) {
    const View& view = *factor.view();
    // A matrix that the batch repeats is packed once.
    Index size = lanes_ * depths[depths.count() - 1].end();
    for (Index axis = std::ssize(batch) - 1; axis >= 0; --axis) {
      if (view.strides[axis] == 0) continue;
      strides_[axis] = size;
      size *= batch[axis];
    }
    const Ints form = {panel, depths.count(), byteSize(type), std::ssize(batch)};
    memory_ = planner.pack(view, form, size * byteSize(type), [&](std::byte* bytes) {
      Index done = -1;
      for (Index matrix = 0; matrix < elementCount(batch); ++matrix) {
        if (offsetAt(matrix, batch_, strides_) <= done) continue;
        done = offsetAt(matrix, batch_, strides_);
        for (Index block = 0; block < depths.count(); ++block) {
          const Index step = panel == 1 ? lanes : panel;
          for (Index lane = 0; lane < lanes; lane += step) {
            const Tile to = tileIn(bytes, matrix, lane, depths[block]);
            factor.load(planner.context, matrix, {lane, std::min(step, lanes - lane)},
                        depths[block],
                        panel == 1 ? to.transposed() : Tile{to.data, type, 1, panel});
          }
        }
      }
    });
  }

  explicit operator bool() const { return memory_ != nullptr; }

  /// Its rows are steps of depth, and its columns are panels.
  Tile panels(Index batch, Index lane, Range depth) const {
    return tileIn(memory_->data(), batch, lane, depth);
  }

 private:
  Tile tileIn(std::byte* bytes, Index batch, Index lane, Range depth) const {
    const Index offset =
        offsetAt(batch, batch_, strides_) + depth.first * lanes_ + lane * depth.count;
    return {bytes + offset * byteSize(type_), type_, panel_, panel_ * depth.count};
  }

  std::shared_ptr<const Memory> memory_;
  Shape batch_;
  Ints strides_;
  Index lanes_ = 0;
  Index panel_ = 1;
  DataType type_ = DataType::Float32;
};

class ProductOperation final : public Operation {
 public:
  ProductOperation(Planner& planner, ProductPlan plan)
      : kernels_(planner.kernels), plan_(std::move(plan)), isThin_(plan_.rows <= kThinRows) {
    const auto isConstant = [&](const Factor& factor) {
      return factor.view() != nullptr && planner.isConstant(*factor.view());
    };
    const bool packsRight = isConstant(*plan_.right);
    chooseTiles(planner.threads, packsRight);
    if (isConstant(*plan_.left)) {
      packedLeft_ = {planner, *plan_.left, plan_.batch, plan_.rows, depths_, 1, DataType::Float32};
    }
    if (packsRight) {
      // A thin product is as fast as its weights can be read, so they stay as small as they are.
      const DataType type = isThin_ ? plan_.right->view()->type : DataType::Float32;
      packedRight_ = {planner, *plan_.right,   plan_.batch, plan_.columns,
                      depths_, kernels_.width, type};
      // Steps that share weights take them in alternate orders, and start with what is still in
      // cache.
      goesBackward_ = planner.packedReads(plan_.right->view()->storage) % 2 == 0;
    }
    leftBlock_ = reserve(rows_.longest() * leftStride());
    rightBlock_ = reserve(packsRight ? 0 : depths_.longest() * slab_);
    sums_ = reserve(rows_.longest() * sumsStride_);
  }

  void run(const Context& context, Index task) const override {
    const Range batches = batches_[task / (rows_.count() * panels_.count())];
    const Range rows = rows_[task % rows_.count()];
    const Range panels = panels_[task / rows_.count() % panels_.count()];
    const Index first = panels.first * kernels_.width;
    const Range columns = {first, std::min(panels.count * kernels_.width, plan_.columns - first)};
    for (Index batch = batches.first; batch < batches.end(); ++batch) {
      computeTile(context, batch, rows, columns);
    }
  }

 private:
  /// The multiply-adds that repay handing a task to a thread.
  static constexpr Index kLeastWork = 1 << 16;

  void chooseTiles(Index threads, bool packsRight) {
    const Index width = kernels_.width;
    const Index panels = divideUp(plan_.columns, width);
    const View* right = plan_.right->view();
    streamsRight_ = isThin_ && !packsRight && right != nullptr &&
                    right->rank() == std::ssize(plan_.batch) + 2 &&
                    right->strides[right->rank() - 2] == 1;
    // With one group of rows, a copied slab is read only once, so all of it stays in the first
    // cache.
    const bool passesOnce = !packsRight && plan_.rows <= kernels_.productRows;
    // A panel fills most of the first cache. Reading in place follows few rows at a time.
    const Index deepest = streamsRight_           ? 8
                          : isThin_ && packsRight ? plan_.depth
                          : passesOnce            ? 32
                          : width <= 16           ? 384
                                                  : 256;
    depths_ = {plan_.depth, deepest};
    // An odd number of panels spreads a slab's rows over all sets of the cache.
    slab_ = (streamsRight_ ? 1 : passesOnce ? 9 : 7) * width;
    if (isThin_ && packsRight) slab_ = 8 * width;

    // The left block takes about half of a 512 KiB cache.
    Index height = std::min<Index>(plan_.rows, packsRight ? 144 : 264);
    Index breadth = std::min(panels, (isThin_ ? 4096 : packsRight ? 1024 : 448) / width);
    const Index batches = elementCount(plan_.batch);
    const auto work = [&] { return height * breadth * width * plan_.depth; };
    const auto count = [&] {
      return batches * divideUp(plan_.rows, height) * divideUp(panels, breadth);
    };
    while (threads > 1 && count() < 8 * threads && work() >= 2 * kLeastWork &&
           !(count() % threads == 0 && count() >= threads)) {
      const bool cutsRows =
          height > 2 * kernels_.productRows && (breadth == 1 || height > breadth * width);
      if (!cutsRows && breadth == 1) break;
      if (cutsRows) {
        height = divideUp(plan_.rows, divideUp(plan_.rows, height - 1));
      } else {
        breadth = divideUp(panels, divideUp(panels, breadth - 1));
      }
    }
    rows_ = {plan_.rows, height + kernels_.productRows - 1, kernels_.productRows};
    panels_ = {panels, breadth};
    batches_ = {batches, kLeastWork / work()};
    tasks = batches_.count() * rows_.count() * panels_.count();
    sumsStride_ = depths_.count() == 1 && !streamsRight_ ? slab_ : (panels_.longest() | 1) * width;
  }

  /// Rows of a copied block are an odd number of cache lines apart.
  Index leftStride() const { return (divideUp(depths_.longest(), 16) | 1) * 16; }

  Tile leftBlock(const Context& context, Index batch, Range rows, Range depth,
                 Index columns) const {
    if (packedLeft_) return packedLeft_.panels(batch, rows.first, depth).transposed();
    // Rows far apart collide in the caches, which matters if they are read many times.
    const std::optional<Tile> found = plan_.left->find(context, batch);
    if (found && found->type == DataType::Float32 && found->columnStride == 1 &&
        (isThin_ || found->rowStride % 512 != 0 || columns <= 4 * kernels_.width)) {
      return found->at(rows.first, depth.first);
    }
    const Tile block = floatTile(context.local(leftBlock_), leftStride());
    plan_.left->load(context, batch, rows, depth, block);
    return block;
  }

  /// The columns to take next, when `done` of them have been.
  Range nextSlab(Range columns, Index done) const {
    const Index left = columns.count - done;
    if (goesBackward_) return {columns.first + (left - 1) / slab_ * slab_, (left - 1) % slab_ + 1};
    const bool streams = streamsRight_ && left >= kernels_.width;
    return {columns.first + done, streams ? left - left % kernels_.width : std::min(left, slab_)};
  }

  Tile rightBlock(const Context& context, Index batch, Range columns, Range depth) const {
    const Index width = kernels_.width;
    if (streamsRight_ && columns.count >= width) {
      const Tile found = plan_.right->find(context, batch)->at(columns.first, depth.first);
      return {found.data, found.type, found.columnStride, width};
    }

    if (packedRight_) return packedRight_.panels(batch, columns.first, depth);
    float* block = context.local(rightBlock_);
    plan_.right->load(context, batch, columns, depth, floatTile(block, 1, slab_));
    return floatTile(block, slab_, width);
  }

  void computeTile(const Context& context, Index batch, Range rows, Range columns) const {
    const Index rowOrigin = batch * plan_.rows + rows.first;
    const Index width = kernels_.width;
    Finish finish;
    const bool finishes = columns.count >= width &&
                          plan_.tail.placeFinish(context, {rowOrigin, rows.count}, columns, finish);
    // A last part of a panel moves back to be a whole one, if it is copied anyway.
    const Index whole = columns.count - columns.count % width;
    const bool movesBack = finishes && !packedRight_;
    const Tile scratch = floatTile(context.local(sums_), sumsStride_);
    const auto multiply = isThin_ ? kernels_.multiplyThin : kernels_.multiply;

    for (Index block = 0; block < depths_.count(); ++block) {
      const Range depth = depths_[block];
      const Tile left = leftBlock(context, batch, rows, depth, columns.count);
      const bool isLast = block + 1 == depths_.count();
      // A shallow product is mostly stores, so it takes few enough rows to finish their cache
      // lines.
      const Index band = depth.count <= 64 ? 4 * kernels_.productRows : rows.count;
      for (Index done = 0; done < columns.count;) {
        Range slab = nextSlab(columns, done);
        if (movesBack && done < whole) slab.count = std::min(slab.count, whole - done);
        done += slab.count;
        const Index start = slab.first - columns.first;
        if (movesBack && start == whole) slab = {columns.end() - width, width};
        const Tile right = rightBlock(context, batch, slab, depth);
        // The kernel finishes whole panels itself if it can. The rest go through scratch.
        const Index finished = isLast && finishes ? slab.count - slab.count % width : 0;
        for (Index row = 0; row < rows.count; row += band) {
          const Index height = std::min(band, rows.count - row);
          Tile sums = depths_.count() > 1 ? scratch.at(row, start) : scratch;
          const Tile* earlier = block > 0 ? &sums : nullptr;
          if (finished > 0) {
            multiply({left.at(row, 0), right, earlier, finish, height, depth.count,
                      finished / width, row, slab.first - columns.first});
          }
          const Range rest = {slab.first + finished, slab.count - finished};
          if (rest.count == 0) continue;
          sums = sums.at(0, finished);
          multiply({left.at(row, 0), right.at(0, finished / width), earlier, Finish(sums), height,
                    depth.count, divideUp(rest.count, width)});
          if (isLast) plan_.tail.run(context, {rowOrigin + row, height}, rest, sums);
        }
      }
    }
  }

  const Kernels& kernels_;
  ProductPlan plan_;
  bool isThin_;
  bool streamsRight_ = false;  ///< Whether the right side is read where it lies.
  bool goesBackward_ = false;
  Partition batches_, rows_, panels_, depths_;
  Index slab_ = 0;
  Index sumsStride_ = 0;
  PackedFactor packedLeft_, packedRight_;
  Index leftBlock_ = 0, rightBlock_ = 0, sums_ = 0;  ///< In scratch.
};

/// A thin product whose right side is contiguous along the depth, and too changeable to pack.
class DotOperation final : public Operation {
 public:
  DotOperation(const Kernels& kernels, ProductPlan plan)
      : kernels_(kernels),
        plan_(std::move(plan)),
        columns_(plan_.columns, 4 * kTaskElements / plan_.depth),
        left_(reserve(plan_.rows * plan_.depth)),
        sums_(reserve(plan_.rows * columns_.longest())) {
    tasks = elementCount(plan_.batch) * columns_.count();
  }

  void run(const Context& context, Index task) const override {
    const Index batch = task / columns_.count();
    const Range columns = columns_[task % columns_.count()];
    Tile left = floatTile(context.local(left_), plan_.depth);
    const std::optional<Tile> found = plan_.left->find(context, batch);
    if (found && found->type == DataType::Float32 && found->columnStride == 1) {
      left = *found;
    } else {
      plan_.left->load(context, batch, {0, plan_.rows}, {0, plan_.depth}, left);
    }
    const Tile right = plan_.right->find(context, batch)->at(columns.first, 0);
    const Tile sums = floatTile(context.local(sums_), columns.count);
    for (Index row = 0; row < plan_.rows; ++row) {
      kernels_.dotRows(sums.row<float>(row), left.row<float>(row), right, columns.count,
                       plan_.depth);
    }
    plan_.tail.run(context, {batch * plan_.rows, plan_.rows}, columns, sums);
  }

 private:
  const Kernels& kernels_;
  ProductPlan plan_;
  Partition columns_;
  Index left_, sums_;  ///< In scratch.
};

}  // namespace

std::unique_ptr<Factor> makeFactor(const Kernels& kernels, View view, Index batchRank) {
  return std::make_unique<StridedFactor>(kernels, std::move(view), batchRank);
}

Planned planProduct(Planner& planner, ProductPlan plan) {
  const View* right = plan.right->view();
  if (plan.rows <= kThinRows && plan.depth >= 2 * planner.kernels.width && right != nullptr &&
      right->rank() == std::ssize(plan.batch) + 2 && right->strides.back() == 1 &&
      (!planner.isConstant(*right) || plan.columns < planner.kernels.width)) {
    return std::make_unique<DotOperation>(planner.kernels, std::move(plan));
  }
  return std::make_unique<ProductOperation>(planner, std::move(plan));
}

Planned plan(Planner& planner, const Step& step, const compiler::Product&) {
  const Kernels& kernels = planner.kernels;
  const Index batchRank = std::ssize(step.shape) - 2;
  Ints flipped = axisRange(0, batchRank + 2);
  std::swap(flipped[batchRank], flipped[batchRank + 1]);
  View left = step.sources[0];
  View right = step.sources[1].permuted(flipped);
  Ints axes = axisRange(0, batchRank + 2);
  // With few columns, the transposed product fills more of each vector.
  const Index m = step.shape[batchRank];
  const Index n = step.shape[batchRank + 1];
  if (paddedArea(kernels, n + kernels.productRows / 2, m) < paddedArea(kernels, m, n) * 3 / 4) {
    std::swap(left, right);
    axes = flipped;
  }
  const Index k = left.shape.back();
  // Constant weights make it a 1x1 convolution of one row of pixels. That widens float16 again for
  // each block of weights, and needs several groups of rows to fetch the next block meanwhile.
  if (batchRank == 0 && axes.back() == 1 && planner.isConstant(right) && left.strides[1] == 1 &&
      m >= 4 * kernels.productRows && n >= kernels.lanes &&
      (left.type == DataType::Float32 || k * n <= kBlockWeights)) {
    return planDirect(planner, {left.permuted({1, 0}).split({1, k, 1, m}),
                                right.split({n, k, 1, 1}),
                                {},
                                {1, n, 1, m},
                                Tail(kernels, step, {0}, {1})});
  }
  return planProduct(planner, {makeFactor(kernels, left, batchRank),
                               makeFactor(kernels, right, batchRank),
                               {step.shape.begin(), step.shape.begin() + batchRank},
                               left.shape[batchRank],
                               right.shape[batchRank],
                               left.shape.back(),
                               Tail(kernels, step, {axes.begin(), axes.end() - 1}, {axes.back()})});
}

}  // namespace nnconform::simd
