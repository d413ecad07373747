// A pool is separable: a task folds down the image into a band of rows, and then across that band.
// Integers, and results that may have overflowed on the way, are done one cell at a time.

#include <cfloat>
#include <cmath>
#include <limits>

#include "accelerated/simd/tail.h"

namespace nnconform::simd {
namespace {

using compiler::Pool;

/// Neighbouring outputs along one axis whose windows have the same real taps.
struct WindowRun {
  Range outputs;
  Index firstCell;  ///< Of the first output.
  Index taps;
};

/// The real cells of each output along one axis.
class PoolAxis {
 public:
  PoolAxis(const compiler::WindowAxis& window, Index size, Index outputs)
      : stride(std::min(window.stride, size)), dilation(std::min(window.dilation, size)) {
    for (Index o = 0; o < outputs; ++o) {
      const Index origin = o * window.stride - window.padding;
      const Range taps = inside(origin, window.dilation, size, {0, window.size});
      cells.push_back({taps.count == 0 ? 0 : origin + taps.first * window.dilation, taps.count});
    }
  }

  template <class Visitor>
  void forEachRun(Range outputs, Visitor visit) const {
    for (Index first = outputs.first, end = first; first < outputs.end(); first = end) {
      const Range start = cells[first];
      while (end < outputs.end() && cells[end].count == start.count &&
             cells[end].first == start.first + (end - first) * stride) {
        ++end;
      }
      visit(WindowRun{{first, end - first}, start.first, start.count});
    }
  }

  Index stride;
  Index dilation;
  std::vector<Range> cells;  ///< By output: the first, and how many.
};

class PoolOperation : public Operation {
 protected:
  PoolOperation(const Step& step, const Pool& pool)
      : image_(step.sources[0]),
        shape_(step.shape),
        kind_(pool.kind),
        down_(pool.window[0], image_.shape[2], shape_[2]),
        across_(pool.window[1], image_.shape[3], shape_[3]) {}

  /// Its rows and columns are the image's.
  Tile planeOf(const Context& context, Index image, Index channel) const {
    const Ints& strides = image_.strides;
    return context.tile(image_, image * strides[0] + channel * strides[1], strides[2], strides[3]);
  }

  template <class Visitor>
  void forEachCell(Index y, Index x, Visitor visit) const {
    const Range rows = down_.cells[y];
    const Range columns = across_.cells[x];
    for (Index row = 0; row < rows.count; ++row) {
      for (Index column = 0; column < columns.count; ++column) {
        visit(rows.first + row * down_.dilation, columns.first + column * across_.dilation);
      }
    }
  }

  Index divisorAt(Index y, Index x) const {
    return std::max<Index>(down_.cells[y].count * across_.cells[x].count, 1);
  }

  /// In double precision, whose range holds any sum of squares of floats.
  float poolWithCare(const Tile& plane, Index y, Index x) const {
    double total = kind_ == Pool::kMax ? -INFINITY : 0;
    forEachCell(y, x, [&](Index row, Index column) {
      const double value = readFloat(plane, row, column);
      if (kind_ != Pool::kMax) {
        total += kind_ == Pool::kL2 ? value * value : value;
      } else if (value > total || std::isnan(value) || (value == total && !std::signbit(value))) {
        total = value;
      }
    });
    if (kind_ == Pool::kAverage) total /= static_cast<double>(divisorAt(y, x));
    return static_cast<float>(kind_ == Pool::kL2 ? std::sqrt(total) : total);
  }

  const View image_;
  const Shape shape_;
  const Pool::Kind kind_;
  const PoolAxis down_;
  const PoolAxis across_;
};

class IntegerPool final : public PoolOperation {
 public:
  IntegerPool(const Kernels& kernels, const Step& step, const Pool& pool)
      : PoolOperation(step, pool),
        tail_(kernels, step, {0, 1, 2}, {3}),
        rows_(elementCount(shape_) / shape_[3], kTaskElements / 8 / shape_[3]) {
    tasks = rows_.count();
    reserve(rows_.longest() * shape_[3], byteSize(image_.type));
  }

  void run(const Context& context, Index task) const override {
    withElementType(image_.type, [&]<class T>(T) {
      if constexpr (std::is_integral_v<T>) poolRows(context, rows_[task], context.local<T>(0));
    });
    tail_.run(context, rows_[task], {0, shape_[3]}, {context.scratch, image_.type, shape_[3], 1});
  }

 private:
  template <class T>
  void poolRows(const Context& context, Range rows, T* results) const {
    for (Index row = rows.first; row < rows.end(); ++row) {
      const Index index = row / shape_[2];
      const Tile plane = planeOf(context, index / shape_[1], index % shape_[1]);
      for (Index x = 0, y = row % shape_[2]; x < shape_[3]; ++x) {
        T greatest = std::numeric_limits<T>::lowest();
        forEachCell(y, x, [&](Index r, Index c) {
          greatest = std::max(greatest, plane.row<T>(r)[c * plane.columnStride]);
        });
        *results++ = greatest;
      }
    }
  }

  Tail tail_;
  Partition rows_;
};

/// Vectors run along the rows of one plane where those are long and contiguous. Otherwise they run
/// along a block of channels, which is first interleaved if the image is not.
class FloatPool final : public PoolOperation {
 public:
  FloatPool(const Kernels& kernels, const Step& step, const Pool& pool)
      : PoolOperation(step, pool),
        kernels_(kernels),
        window_(pool.window[1]),
        span_((window_.size - 1) * window_.dilation + (shape_[3] - 1) * window_.stride + 2),
        planar_(image_.shape[3] >= kernels.width && window_.stride <= 2 &&
                std::max(span_, window_.padding) <= 4 * image_.shape[3] &&
                shape_[3] * window_.stride >= kernels.width &&
                (image_.strides[3] == 1 || shape_[1] < kernels.lanes)),
        tail_(kernels, step, planar_ ? Ints{0, 1} : Ints{0, 2, 3}, planar_ ? Ints{2, 3} : Ints{1}) {
    const Index width = image_.shape[3];
    if (!planar_) {
      channels_ = {shape_[1], 4 * kernels.width, kernels.width};
      depth_ = std::max(channels_.longest(), kernels.width);
    }
    bandStride_ =
        planar_ ? roundUp(std::max(span_, window_.padding + width), kernels.lanes) : width * depth_;
    rows_ = {shape_[2], kTaskElements / 4 / std::max(bandStride_, shape_[3] * depth_)};
    if (planar_) channels_ = {shape_[1], kTaskElements / (rows_.longest() * bandStride_)};
    tasks = shape_[0] * channels_.count() * rows_.count();

    inPlace_ =
        planar_ ? image_.strides[3] == 1 : image_.strides[1] == 1 && shape_[1] >= kernels.width;
    const Index reach = (rows_.longest() - 1) * pool.window[0].stride +
                        (pool.window[0].size - 1) * pool.window[0].dilation + 1;
    staged_ = reserve(inPlace_ ? 0 : std::min(reach, image_.shape[2]) * width * depth_);
    band_ = reserve(rows_.longest() * bandStride_);
    results_ = reserve(rows_.longest() * shape_[3] * depth_);
  }

  void run(const Context& context, Index task) const override {
    const Range rows = rows_[task % rows_.count()];
    const Range channels = channels_[task / rows_.count() % channels_.count()];
    const Index image = task / rows_.count() / channels_.count();
    const Range pixels = {rows.first * shape_[3], rows.count * shape_[3]};
    float* scratch = context.local(results_);
    if (!planar_) {
      poolBlock(context, image, channels, rows, scratch);
      const Range all = {image * shape_[2] * shape_[3] + pixels.first, pixels.count};
      return tail_.run(context, all, channels, floatTile(scratch, depth_));
    }
    fill(kernels_, floatTile(context.local(band_), 0), 1, rows.count * bandStride_, neutral());
    for (Index channel = channels.first; channel < channels.end(); ++channel) {
      const Range plane = {image * shape_[1] + channel, 1};
      const std::optional<Tile> output = tail_.destination(context, plane, pixels);
      const bool isDirect = output && output->type == DataType::Float32;
      poolBlock(context, image, {channel, 1}, rows, isDirect ? output->row<float>() : scratch);
      if (!isDirect) tail_.run(context, plane, pixels, floatTile(scratch, 0));
    }
  }

 private:
  float neutral() const { return kind_ == Pool::kMax ? -INFINITY : 0; }

  void poolBlock(const Context& context, Index image, Range channels, Range rows,
                 float* results) const {
    Index top = 0;
    Tile cells = planeOf(context, image, channels.first);
    if (!inPlace_) cells = stage(context, cells, channels.count, rows, top);
    const Index depth = planar_ ? 1 : std::max(channels.count, kernels_.width);
    float* band = context.local(band_);
    const bool isMax = kind_ == Pool::kMax;
    const Pooling first = isMax                ? Pooling::CheckedMax
                          : kind_ == Pool::kL2 ? Pooling::SumOfSquares
                                               : Pooling::Sum;
    const bool isSure = foldDown(first, cells, top, rows, depth, band);
    if (!isSure) foldDown(Pooling::ExactMax, cells, top, rows, depth, band);
    foldAcross(!isMax   ? Pooling::Sum
               : isSure ? Pooling::PlainMax
                        : Pooling::ExactMax,
               band, rows.count, depth, results);
    if (!isMax) finishSums(context, image, channels, rows, results);
  }

  /// Copies the rows of the image that these outputs read, the first of which is `top`.
  Tile stage(const Context& context, const Tile& plane, Index channels, Range rows,
             Index& top) const {
    top = image_.shape[2];
    Index bottom = 0;
    for (const Range& cells : std::span(down_.cells).subspan(rows.first, rows.count)) {
      if (cells.count == 0) continue;
      top = std::min(top, cells.first);
      bottom = std::max(bottom, cells.first + (cells.count - 1) * down_.dilation + 1);
    }
    const Index width = image_.shape[3];
    const Tile staged = floatTile(context.local(staged_), width * depth_, depth_);
    const Index step = plane.rowStride == width * plane.columnStride ? bottom - top : 1;
    for (Index row = top; row < bottom; row += step) {
      const Tile from = {plane.at(row, 0).data, plane.type, plane.columnStride, image_.strides[1]};
      kernels_.copy(floatTile(staged.row<float>(row - top), depth_), from, step * width, channels);
    }
    return staged;
  }

  bool fold(PoolJob job) const {
    if (job.taps > 0) return kernels_.pool(job);
    fill(kernels_, job.result, job.rows, job.columns, neutral());
    return true;
  }

  bool foldDown(Pooling pooling, const Tile& cells, Index top, Range rows, Index depth,
                float* band) const {
    const Index width = image_.shape[3];
    const bool isOneRow = planar_ || (cells.columnStride == depth && depth == depth_);
    bool isSure = true;
    down_.forEachRun(rows, [&](const WindowRun& run) {
      const Tile from = cells.at(run.taps > 0 ? run.firstCell - top : 0, 0);
      float* to =
          band + (run.outputs.first - rows.first) * bandStride_ + (planar_ ? window_.padding : 0);
      const Index tapStride = down_.dilation * from.rowStride;
      const Index rowStride = down_.stride * from.rowStride;
      if (isOneRow) {
        isSure &= fold({pooling,
                        {from.data, from.type, rowStride, 1},
                        floatTile(to, bandStride_),
                        run.outputs.count,
                        width * depth,
                        run.taps,
                        tapStride});
        return;
      }
      for (Index i = 0; i < run.outputs.count; ++i) {
        isSure &= fold({pooling,
                        {from.at(i * down_.stride, 0).data, from.type, from.columnStride, 1},
                        floatTile(to + i * bandStride_, depth_),
                        width,
                        depth,
                        run.taps,
                        tapStride});
      }
    });
    return isSure;
  }

  void foldAcross(Pooling pooling, float* band, Index rows, Index depth, float* results) const {
    if (planar_) {
      fold({pooling, floatTile(band, bandStride_, window_.stride), floatTile(results, shape_[3]),
            rows, shape_[3], window_.size, window_.dilation});
      return;
    }
    across_.forEachRun({0, shape_[3]}, [&](const WindowRun& run) {
      for (Index row = 0; row < rows; ++row) {
        fold({pooling,
              floatTile(band + row * bandStride_ + run.firstCell * depth_, across_.stride * depth_),
              floatTile(results + (row * shape_[3] + run.outputs.first) * depth_, depth_),
              run.outputs.count, depth, run.taps, across_.dilation * depth_});
      }
    });
  }

  /// Turns sums into means or norms, and computes again any that overflowed or underflowed.
  void finishSums(const Context& context, Index image, Range channels, Range rows,
                  float* results) const {
    const Index count = rows.count * shape_[3] * depth_;
    if (kind_ == Pool::kL2) {
#pragma omp simd
      for (Index i = 0; i < count; ++i) results[i] = std::sqrt(results[i]);
    }
    for (Index y = rows.first; y < rows.end() && kind_ == Pool::kAverage; ++y) {
      across_.forEachRun({0, shape_[3]}, [&](const WindowRun& run) {
        const auto divisor = static_cast<float>(divisorAt(y, run.outputs.first));
        float* sums = results + ((y - rows.first) * shape_[3] + run.outputs.first) * depth_;
        const Index length = run.outputs.count * depth_;
#pragma omp simd
        for (Index i = 0; i < length; ++i) sums[i] /= divisor;
      });
    }
    const float least = kind_ == Pool::kL2 ? 0x1p-50F : -FLT_MAX;
    for (Index i = 0; (i += kernels_.findOutside(results + i, count - i, least, FLT_MAX)) < count;
         ++i) {
      if (i % depth_ >= channels.count) continue;
      const Index pixel = i / depth_;
      results[i] = poolWithCare(planeOf(context, image, channels.first + i % depth_),
                                rows.first + pixel / shape_[3], pixel % shape_[3]);
    }
  }

  const Kernels& kernels_;
  compiler::WindowAxis window_;  ///< Across.
  Index span_;                   ///< The cells of a padded row that a planar fold reads.
  bool planar_;
  Tail tail_;
  Partition channels_, rows_;
  Index depth_ = 1;  ///< The floats in a cell of the band.
  Index bandStride_ = 0;
  bool inPlace_ = false;                       ///< Whether the image is read without a copy.
  Index staged_ = 0, band_ = 0, results_ = 0;  ///< In scratch.
};

}  // namespace

Planned plan(Planner& planner, const Step& step, const Pool& pool) {
  if (isFloat(step.sources[0].type)) {
    return std::make_unique<FloatPool>(planner.kernels, step, pool);
  }
  return std::make_unique<IntegerPool>(planner.kernels, step, pool);
}

}  // namespace nnconform::simd
