// A depthwise convolution with vectors along the rows of a plane.
//
// A task stages a part of the plane as float32, with its padding, and with the phases of each
// stride apart. After that every tap is a fixed offset, whatever the window's options were.

#include "accelerated/simd/operations/depthwise.h"

#include <numeric>

#include "accelerated/simd/tail.h"

namespace nnconform::simd {
namespace {

/// How one axis is staged for a run of outputs. Taps that read the same cells, shifted, share them.
struct StagedAxis {
  /// The staged cell `place + i` holds the image's cell `origin + (first output + i) * stride`.
  struct Run {
    Index origin;
    Index place;
    Index length;
  };

  StagedAxis() = default;
  StagedAxis(const compiler::WindowAxis& axis, Index outputs) : places(axis.size) {
    const Index cycle = axis.stride / std::gcd(axis.stride, axis.dilation);
    const Index shift = cycle * axis.dilation / axis.stride;
    for (Index first = 0; first < std::min(cycle, axis.size); ++first) {
      for (Index tap = first; tap < axis.size; tap += cycle) {
        if (tap == first || shift > outputs) {
          runs.push_back({tap * axis.dilation - axis.padding, length, outputs});
        } else {
          runs.back().length += shift;
        }
        length = runs.back().place + runs.back().length;
        places[tap] = length - outputs;
      }
    }
  }

  std::vector<Run> runs;
  Ints places;  ///< By tap, of the first output.
  Index length = 0;
};

class DepthwiseOperation final : public Operation {
 public:
  DepthwiseOperation(const Kernels& kernels, const Step& step, const compiler::Window& window)
      : kernels_(kernels),
        image_(step.sources[0]),
        filter_(step.sources[1]),
        shape_(step.shape),
        window_(window),
        tail_(kernels, step, {0, 1}, {2, 3}) {
    chooseTiles();
    down_ = {window[0], rows_.longest()};
    across_ = {window[1], columns_.longest()};
    stagedStride_ = roundUp(across_.length, kernels.lanes);
    for (const Index x : across_.places) {
      for (const Index y : down_.places) offsets_.push_back(y * stagedStride_ + x);
    }
    stacked_ = window[0].size % 3 == 0 && window[0].stride == 1 && window[0].dilation == 1;
    staged_ = reserve(down_.length * stagedStride_ + kernels.lanes);
    results_ = reserve(channels_.longest() * rows_.longest() * columns_.longest() + kernels.lanes);
    weights_ = reserve(std::ssize(offsets_) * channels_.longest());
  }

  void run(const Context& context, Index task) const override {
    Part part = {};
    part.columns = columns_[task % columns_.count()];
    task /= columns_.count();
    part.rows = rows_[task % rows_.count()];
    task /= rows_.count();
    part.channels = channels_[task % channels_.count()];
    part.image = task / channels_.count();

    loadWeights(context, part.channels);
    stagePadding(context, part);
    slidePlanes(context, part);
  }

 private:
  struct Part {
    Index image;
    Range channels, rows, columns;
  };

  /// The staged part should stay in the first cache, and be tall enough to share most of its rows.
  void chooseTiles() {
    constexpr Index kStagedFloats = 5120;
    constexpr Index kLeastRows = 8;
    const Index phases =
        std::min(window_[0].stride, window_[0].size) * std::min(window_[1].stride, window_[1].size);
    const Index outputs = std::max<Index>(kStagedFloats / phases, 1);
    columns_ = {shape_[3], std::max<Index>(outputs / kLeastRows, 128), kernels_.width};
    rows_ = {shape_[2], outputs / columns_.longest(), kLeastRows};
    channels_ = {shape_[1], kTaskElements / phases / (rows_.longest() * columns_.longest())};
    tasks = shape_[0] * channels_.count() * rows_.count() * columns_.count();
  }

  /// By channel, and then by tap.
  void loadWeights(const Context& context, Range channels) const {
    const Index taps = std::ssize(offsets_);
    const Tile all = floatTile(context.local(weights_), 1, taps);
    for (Index x = 0; x < window_[1].size; ++x) {
      const Tile from =
          context.tile(filter_, channels.first * filter_.strides[0] + x * filter_.strides[3],
                       filter_.strides[2], filter_.strides[0]);
      kernels_.copy(all.at(x * window_[0].size, 0), from, window_[0].size, channels.count);
    }
  }

  /// Calls `visit(staged offset, image offset, rows, columns)` for each rectangle of real cells,
  /// and says whether they cover all that is staged.
  template <class Visitor>
  bool forEachRectangle(const Part& part, Visitor visit) const {
    Index covered = 0;
    for (const StagedAxis::Run& y : down_.runs) {
      const Index top = y.origin + part.rows.first * window_[0].stride;
      const Range rows = inside(top, window_[0].stride, image_.shape[2], {0, y.length});
      for (const StagedAxis::Run& x : across_.runs) {
        const Index left = x.origin + part.columns.first * window_[1].stride;
        const Range columns = inside(left, window_[1].stride, image_.shape[3], {0, x.length});
        if (rows.count == 0 || columns.count == 0) continue;
        covered += rows.count * columns.count;
        visit((y.place + rows.first) * stagedStride_ + x.place + columns.first,
              (top + rows.first * window_[0].stride) * image_.strides[2] +
                  (left + columns.first * window_[1].stride) * image_.strides[3],
              rows.count, columns.count);
      }
    }
    return covered == down_.length * across_.length;
  }

  void stagePadding(const Context& context, const Part& part) const {
    if (forEachRectangle(part, [](Index, Index, Index, Index) {})) return;
    fill(kernels_, floatTile(context.local(staged_), 0), 1, down_.length * stagedStride_, 0);
  }

  /// Calls `visit(pixels of an image, first pixel of the part)` for each run of consecutive pixels.
  template <class Visitor>
  void forEachPixelRun(const Part& part, Visitor visit) const {
    const Index step = part.columns.count == shape_[3] ? part.rows.count : 1;
    for (Index row = 0; row < part.rows.count; row += step) {
      visit(Range{(part.rows.first + row) * shape_[3] + part.columns.first,
                  step * part.columns.count},
            row * part.columns.count);
    }
  }

  void slidePlane(const Context& context, const Part& part, Index plane,
                  const Finish& finish) const {
    const Index origin =
        part.image * image_.strides[0] + (part.channels.first + plane) * image_.strides[1];
    forEachRectangle(part, [&](Index to, Index from, Index rows, Index columns) {
      kernels_.copy(floatTile(context.local(staged_) + to, stagedStride_),
                    context.tile(image_, origin + from, stepOf(0), stepOf(1)), rows, columns);
    });
    const Index taps = std::ssize(offsets_);
    kernels_.stencil({floatTile(context.local(staged_), stagedStride_), finish, part.rows.count,
                      part.columns.count, offsets_.data(), taps,
                      context.local(weights_) + plane * taps, stacked_});
  }

  void slidePlanes(const Context& context, const Part& part) const {
    const Index width = part.columns.count;
    const Index area = part.rows.count * width;
    const Range planes = {part.image * shape_[1] + part.channels.first, part.channels.count};
    const Tile results = floatTile(context.local(results_), area);
    Finish finish(results);
    const bool finishes =
        width == shape_[3] && width >= kernels_.lanes &&
        tail_.placeFinish(context, planes, {part.rows.first * width, area}, finish);
    Finish folded;
    folded.count = finish.count;
    for (Index plane = 0; plane < planes.count; ++plane) {
      // A plane is one row to the tail, and many to the kernel.
      for (Index i = 0; i < finish.count; ++i) {
        const auto& [link, operand] = finish.stages[i];
        folded.stages[i] = {link, operand.at(plane, 0)};
        folded.stages[i].operand.rowStride = width * operand.columnStride;
      }
      slidePlane(context, part, plane, folded);
    }
    if (finishes) return;
    forEachPixelRun(part, [&](Range pixels, Index start) {
      tail_.run(context, planes, pixels, results.at(0, start));
    });
  }

  /// The distance in the image between neighbours in a staged run.
  Index stepOf(int axis) const {
    return std::min(window_[axis].stride, image_.shape[2 + axis]) * image_.strides[2 + axis];
  }

  const Kernels& kernels_;
  View image_;
  View filter_;
  Shape shape_;
  compiler::Window window_;
  Tail tail_;
  Partition channels_, rows_, columns_;
  StagedAxis down_, across_;
  Index stagedStride_ = 0;
  Ints offsets_;  ///< By tap, column by column.
  bool stacked_ = false;
  Index staged_ = 0, results_ = 0, weights_ = 0;  ///< In scratch.
};

}  // namespace

Planned planDepthwise(Planner& planner, const Step& step, const compiler::Window& window) {
  return std::make_unique<DepthwiseOperation>(planner.kernels, step, window);
}

}  // namespace nnconform::simd
