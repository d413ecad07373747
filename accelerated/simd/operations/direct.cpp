// A task computes a rectangle of pixels for a block of channels, whose weights stay in the second
// cache. The image is read in place if it is channels-last and of a type that the kernel takes, and
// otherwise the task first copies the part that it needs. Padding is never read: the rectangle is
// cut into pieces whose pixels all have the same real taps.

#include "accelerated/simd/operations/direct.h"

namespace nnconform::simd {
namespace {

/// One axis of the window, as runs of outputs that have the same real taps.
class TapRuns {
 public:
  struct Run {
    Range outputs;
    Range taps;
  };

  TapRuns(const compiler::WindowAxis& axis, Index size, Index outputs) : axis_(axis), size_(size) {
    for (Index o = 0; o < outputs; ++o) {
      Range taps = inside(cell(o, 0), axis.dilation, size, {0, axis.size});
      if (taps.count == 0) taps = {};
      if (runs_.empty() || runs_.back().taps != taps) runs_.push_back({{o, 0}, taps});
      ++runs_.back().outputs.count;
    }
  }

  template <class Visitor>
  void forEach(Range outputs, Visitor visit) const {
    auto run = std::ranges::upper_bound(runs_, outputs.first, {},
                                        [](const Run& each) { return each.outputs.end(); });
    for (; run != runs_.end() && run->outputs.first < outputs.end(); ++run) {
      const Index first = std::max(run->outputs.first, outputs.first);
      visit(Run{{first, std::min(run->outputs.end(), outputs.end()) - first}, run->taps});
    }
  }

  Index cell(Index output, Index tap) const {
    return output * axis_.stride + tap * axis_.dilation - axis_.padding;
  }

  /// The cells of the image between the first and the last that these outputs read.
  Range reach(Range outputs) const {
    const Index first = std::clamp<Index>(cell(outputs.first, 0), 0, size_);
    return {first, std::clamp(cell(outputs.end() - 1, axis_.size - 1) + 1, first, size_) - first};
  }
  Index longestReach(Index outputs) const {
    return std::min(cell(outputs - 1, axis_.size - 1) - cell(0, 0) + 1, size_);
  }

  /// In cells. Neither is larger than the image, so an offset made of them cannot overflow.
  Index stride() const { return std::min(axis_.stride, size_); }
  Index dilation() const { return std::min(axis_.dilation, size_); }

 private:
  compiler::WindowAxis axis_;
  Index size_;
  std::vector<Run> runs_;
};

class DirectOperation final : public Operation {
 public:
  DirectOperation(Planner& planner, DirectPlan plan)
      : kernels_(planner.kernels),
        plan_(std::move(plan)),
        depth_(plan_.filter.shape[1]),
        isDepthwise_(depth_ == 1 && plan_.how.groups == plan_.shape[1]),
        groupSize_(plan_.shape[1] / (isDepthwise_ ? 1 : plan_.how.groups)),
        panelStride_(plan_.filter.elementCount() / plan_.shape[1] * kernels_.width),
        down_(plan_.how.window[0], plan_.image.shape[2], plan_.shape[2]),
        across_(plan_.how.window[1], plan_.image.shape[3], plan_.shape[3]) {
    const View& image = plan_.image;
    inPlace_ = (image.strides[1] == 1 || image.shape[1] == 1) &&
               (isDepthwise_ ? image.shape[1] >= kernels_.lanes : image.type == DataType::Float32);
    chooseTiles(planner.threads);
    if (planner.isConstant(plan_.filter)) {
      const auto packAll = [&](std::byte* bytes) {
        for (const Block& block : blocks_) {
          pack(planner.context, block, reinterpret_cast<float*>(bytes) + block.weights);
        }
      };
      const Index floats = blocks_.back().weights + sizeOfWeights(blocks_.back());
      packed_ =
          planner.pack(plan_.filter, {plan_.how.groups}, floats * Index{sizeof(float)}, packAll);
    }
    Index weights = 0;
    for (const Block& block : blocks_) {
      weights = std::max(weights, sizeOfWeights(block));
      stagedDepth_ = std::max(stagedDepth_, block.sources.count);
      const Panel& last = block.panels.back();
      sumsStride_ = std::max(sumsStride_, last.column + last.spacing + kernels_.lanes);
    }
    sumsStride_ = roundUp(sumsStride_, kernels_.lanes);
    if (isDepthwise_) stagedDepth_ = sumsStride_;
    weights_ = reserve(packed_ ? 0 : weights);
    staged_ = reserve(inPlace_ ? 0
                               : down_.longestReach(rows_.longest()) *
                                     across_.longestReach(columns_.longest()) * stagedDepth_);
    sums_ = reserve(rows_.longest() * columns_.longest() * sumsStride_);
  }

  void run(const Context& context, Index task) const override {
    const Index tiles = tasks / std::ssize(blocks_);
    const Index tile = blocksFirst_ ? task % tiles : task / std::ssize(blocks_);
    const Part part = {blocks_[blocksFirst_ ? task / tiles : task % std::ssize(blocks_)],
                       tile / columns_.count() / rows_.count(),
                       rows_[tile / columns_.count() % rows_.count()],
                       columns_[tile % columns_.count()]};
    const Source source =
        fetch(context, part, blocksFirst_ && tile == tiles - 1 && &part.block != &blocks_.back());
    if (finishInPlace(context, part, source)) return;
    // The pixels of a transposed convolution, for one, lie evenly only within a row.
    Part line = {part.block, part.image, {part.rows.first, 1}, part.columns};
    while (line.columns.count >= 4 * kernels_.productRows && line.rows.first < part.rows.end() &&
           finishInPlace(context, line, source)) {
      ++line.rows.first;
    }
    if (line.rows.first == part.rows.end()) return;

    const Tile sums = floatTile(context.local(sums_), sumsStride_);
    slide(part, source, Finish(sums), part.columns.count);
    const Index step = part.columns.count == plan_.shape[3] ? part.rows.count : 1;
    for (Index row = 0; row < part.rows.count; row += step) {
      plan_.tail.run(context, {firstPixel(part) + row * plan_.shape[3], step * part.columns.count},
                     part.block.channels, sums.at(row * part.columns.count, 0));
    }
  }

 private:
  /// Neighbouring panels. Their columns and sources count from the block's own.
  struct Block {
    Range channels;
    Range sources;  ///< The channels of the image that it reads.
    Index weights;  ///< How many floats of the packed filter precede its own.
    std::vector<Panel> panels;
  };

  struct Part {
    const Block& block;
    Index image;
    Range rows, columns;
  };

  /// What a task reads.
  struct Source {
    Range rows, columns;  ///< Of the image.
    Tile cells;           ///< Those, with the block's first channel in the corner.
    const float* weights;
    bool readsAhead;  ///< Whether the next block's weights follow, and will be needed next.
  };

  Index firstPixel(const Part& part) const {
    return (part.image * plan_.shape[2] + part.rows.first) * plan_.shape[3] + part.columns.first;
  }

  Index sizeOfWeights(const Block& block) const { return std::ssize(block.panels) * panelStride_; }

  /// A group's last vector moves back to end with the group, so no lane is ever masked. It stays in
  /// the block of the panel that it overlaps. A group that is shorter than a vector spills into the
  /// next, which is stored later, so its sums go through scratch.
  void chooseBlocks(Index mostPanels) {
    const Index lanes = kernels_.lanes;
    const Index outputs = groupSize_;
    const Index count = plan_.shape[1] / outputs * divideUp(outputs, kernels_.width);
    const Index panels = divideUp(count, divideUp(count, mostPanels));
    blocks_.clear();
    for (Index made = 0, first = 0; made < count; ++made) {
      const Index size = std::min(kernels_.width, outputs - first % outputs);
      const Index column = outputs < lanes ? first : first - std::max<Index>(lanes - size, 0);
      const Range sources = isDepthwise_ ? Range{column, first + size - column}
                                         : Range{first / outputs * depth_, depth_};
      if (blocks_.empty() || (std::ssize(blocks_.back().panels) >= panels && column == first)) {
        blocks_.push_back({{first, 0}, sources, made * panelStride_, {}});
      }
      Block& block = blocks_.back();
      block.panels.push_back({column - block.channels.first, std::max<Index>(size - lanes, 0),
                              sources.first - block.sources.first});
      block.channels.count += size;
      block.sources.count = sources.end() - block.sources.first;
      first += size;
    }
  }

  void chooseTiles(Index threads) {
    // The floats of a tile's sums, or of its copy of the image: a quarter of the second cache.
    constexpr Index kTileCells = 32 << 10;
    // More channels than these would leave a tile too few pixels.
    const Index mostChannels = isDepthwise_ && !inPlace_ ? 64 : 512;
    // Fewer pixels than this leave many of the groups at their edges short.
    const Index leastPixels = 8 * kernels_.productRows;
    // The multiply-adds that repay handing a task to a thread.
    constexpr Index kLeastWork = 1 << 16;

    const Index height = plan_.shape[2];
    const Index width = plan_.shape[3];
    // Threads split whichever is larger, so that each reads only its share of that.
    blocksFirst_ = plan_.filter.elementCount() > plan_.image.elementCount();
    chooseBlocks(std::clamp<Index>(kBlockWeights / panelStride_, 1, mostChannels / kernels_.width));
    const Block& block = blocks_.front();
    Index panels = std::ssize(block.panels);
    const Index cells = std::max(inPlace_ ? 0 : block.sources.count, block.channels.count);
    Index pixels = std::max(kTileCells / cells, leastPixels);
    const auto cut = [&] {
      // A copy includes the rows that a tile shares with its neighbours, so it takes several.
      const Index leastRows =
          std::min(height, plan_.how.window[0].size > 1 && !inPlace_ ? 6 : Index{1});
      columns_ = {width, std::max(pixels / leastRows, leastPixels), kernels_.productRows};
      const Index rows = std::max(pixels / columns_.longest(), leastRows);
      rows_ = {height, rows};
      tasks = plan_.shape[0] * rows_.count() * columns_.count() * std::ssize(blocks_);
    };
    // Finishing a sum costs about as much as eight of its terms.
    const Index work = elementCount(plan_.shape) * (panelStride_ / kernels_.width + 8);
    const Index wanted = std::min(threads == 1 ? 1 : 8 * threads, work / kLeastWork);
    for (cut(); tasks < wanted && tasks % threads != 0; cut()) {
      const Index area = rows_.longest() * columns_.longest();
      const bool cutsPixels = area >= 2 * leastPixels && pixels > leastPixels;
      if (panels > 1 && (blocksFirst_ || !cutsPixels)) {
        chooseBlocks(--panels);
      } else if (cutsPixels) {
        pixels = std::min(pixels, area) * 7 / 8;
      } else {
        break;
      }
    }
  }

  /// As [panel][tap][channel of the image][lane].
  void pack(const Context& context, const Block& block, float* to) const {
    const View& filter = plan_.filter;
    const Index lanes = std::min(kernels_.lanes, groupSize_);
    for (const Panel& panel : block.panels) {
      for (const Index half : {0, 1}) {
        const Index channel = block.channels.first + panel.column + half * panel.spacing;
        for (Index y = 0; y < filter.shape[2]; ++y) {
          // One copy takes the channels of a tap, or else the taps of a row.
          const Index step = depth_ == 1 ? filter.shape[3] : 1;
          for (Index x = 0; x < filter.shape[3]; x += step) {
            const Index offset =
                channel * filter.strides[0] + y * filter.strides[2] + x * filter.strides[3];
            const Index place = (y * filter.shape[3] + x) * depth_ * kernels_.width;
            kernels_.copy(floatTile(to + place + half * kernels_.lanes, kernels_.width),
                          context.tile(filter, offset, filter.strides[depth_ == 1 ? 3 : 1],
                                       filter.strides[0]),
                          step * depth_, lanes);
          }
        }
      }
      to += panelStride_;
    }
  }

  Source fetch(const Context& context, const Part& part, bool isLastTile) const {
    float* weights = packed_ ? reinterpret_cast<float*>(packed_->data()) + part.block.weights
                             : context.local(weights_);
    if (!packed_) pack(context, part.block, weights);
    const Range rows = down_.reach(part.rows);
    const Range columns = across_.reach(part.columns);
    return {rows, columns, fetchCells(context, part, rows, columns), weights,
            packed_ && isLastTile};
  }

  Tile fetchCells(const Context& context, const Part& part, Range rows, Range columns) const {
    const Ints& strides = plan_.image.strides;
    const Range channels = part.block.sources;
    if (rows.count == 0 || columns.count == 0) return floatTile(context.local(staged_), 0, 0);
    const Tile cells = context
                           .tile(plan_.image, part.image * strides[0] + channels.first * strides[1],
                                 strides[2], strides[3])
                           .at(rows.first, columns.first);
    if (inPlace_) return cells;
    const Tile staged =
        floatTile(context.local(staged_), columns.count * stagedDepth_, stagedDepth_);
    const Index step = strides[2] == columns.count * strides[3] ? rows.count : 1;
    for (Index row = 0; row < rows.count; row += step) {
      kernels_.copy(floatTile(staged.row<float>(row), stagedDepth_),
                    {cells.at(row, 0).data, cells.type, strides[3], strides[1]},
                    step * columns.count, channels.count);
    }
    return staged;
  }

  /// `cells` is the image from the first real tap of the job's first pixel on.
  void describeTaps(WindowJob& job, const Tile& cells, Index rows, Index columns) const {
    job.source = {cells.data, cells.type, down_.stride() * cells.rowStride,
                  across_.stride() * cells.columnStride};
    const Index step = across_.dilation() * cells.columnStride;
    // Where the taps of a row follow each other in the image, they are one deeper tap.
    const bool joins = step == depth_ && !isDepthwise_;
    job.depth = joins ? columns * depth_ : depth_;
    job.across.taps = joins ? 1 : columns;
    job.across.sourceGap = step - depth_;
    job.down.taps = rows;
    job.down.sourceGap = down_.dilation() * cells.rowStride - columns * step;
    job.weightGap = (plan_.filter.shape[3] - columns) * depth_ * kernels_.width;
  }

  /// Computes a part if the kernel can apply the tail to it.
  bool finishInPlace(const Context& context, const Part& part, const Source& source) const {
    const Index width = plan_.shape[3];
    const Range pixels = {firstPixel(part), (part.rows.count - 1) * width + part.columns.count};
    Finish finish;
    const bool finishes = groupSize_ >= kernels_.lanes &&
                          plan_.tail.placeFinish(context, pixels, part.block.channels, finish);
    if (finishes) slide(part, source, finish, width);
    return finishes;
  }

  void slide(const Part& part, const Source& source, const Finish& finish,
             Index rowsPerLine) const {
    const Block& block = part.block;
    const float* weights = source.weights;
    const Tile& cells = source.cells;
    WindowJob job = {.finish = finish,
                     .rowsPerLine = rowsPerLine,
                     .panels = block.panels,
                     .panelStride = panelStride_,
                     .upcoming = reinterpret_cast<const std::byte*>(weights)};
    if (source.readsAhead) {
      // Each group of pixels passes over this block once, and fetches its share of the next.
      job.upcoming = reinterpret_cast<const std::byte*>(weights + sizeOfWeights(block));
      job.upcomingPace = divideUp(kernels_.width * Index{sizeof(float)} * kernels_.productRows,
                                  part.rows.count * part.columns.count);
    }
    down_.forEach(part.rows, [&](const TapRuns::Run& y) {
      across_.forEach(part.columns, [&](const TapRuns::Run& x) {
        job.source = {cells.data, cells.type, 0, 0};
        job.down = {y.outputs.count};
        job.across = {x.outputs.count};
        if (y.taps.count > 0 && x.taps.count > 0) {
          describeTaps(job,
                       cells.at(down_.cell(y.outputs.first, y.taps.first) - source.rows.first,
                                across_.cell(x.outputs.first, x.taps.first) - source.columns.first),
                       y.taps.count, x.taps.count);
        }
        job.firstRow = (y.outputs.first - part.rows.first) * rowsPerLine + x.outputs.first -
                       part.columns.first;
        job.weights = weights + (y.taps.first * plan_.filter.shape[3] + x.taps.first) * depth_ *
                                    kernels_.width;
        (isDepthwise_ ? kernels_.slideDepthwise : kernels_.slideDense)(job);
      });
    });
  }

  const Kernels& kernels_;
  DirectPlan plan_;
  Index depth_;  ///< The channels of the image that an output reads.
  bool isDepthwise_;
  Index groupSize_;    ///< The neighbouring outputs that a vector can take together.
  Index panelStride_;  ///< The floats in a panel of weights.
  TapRuns down_, across_;
  bool inPlace_ = false;
  bool blocksFirst_ = false;  ///< Whether all of a block's tiles come before the next block's.
  std::vector<Block> blocks_;
  Partition rows_, columns_;
  std::shared_ptr<const Memory> packed_;
  Index stagedDepth_ = 0, sumsStride_ = 0;
  Index weights_ = 0, staged_ = 0, sums_ = 0;  ///< In scratch.
};

}  // namespace

Planned planDirect(Planner& planner, DirectPlan plan) {
  return std::make_unique<DirectOperation>(planner, std::move(plan));
}

}  // namespace nnconform::simd
