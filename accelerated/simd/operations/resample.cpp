// Linear resampling blends a few source rows across to the new width, and then blends pairs of
// those down into each output row that they reach.

#include "accelerated/simd/tail.h"

namespace nnconform::simd {
namespace {

BlendTable readBlendTable(const Planner& planner, const View& cells, const View& weights) {
  const auto* cell = planner.context.tile(cells, 0, 0, 1).row<std::int32_t>();
  const auto* weight = planner.context.tile(weights, 0, 0, 1).row<float>();
  const Index lanes = planner.kernels.lanes;
  BlendTable table;
  bool isLocal = lanes >= BlendTable::kWindow;
  for (Index i = 0; i < roundUp(cells.shape[0], lanes); ++i) {
    const Index at = 2 * std::min(i, cells.shape[0] - 1);
    table.first.push_back(cell[at]);
    table.second.push_back(cell[at + 1]);
    table.firstWeight.push_back(weight[at]);
    table.secondWeight.push_back(weight[at + 1] == 0 ? -0.0F : weight[at + 1]);
    isLocal &= table.second[i] - table.first[i - i % BlendTable::kWindow] < BlendTable::kWindow;
  }
  for (Index i = 0; isLocal && i < std::ssize(table.first); ++i) {
    const auto bytesOf = [&](std::int32_t place) {
      return (place - table.first[i - i % BlendTable::kWindow]) * 0x04040404 + 0x03020100;
    };
    table.firstBytes.push_back(bytesOf(table.first[i]));
    table.secondBytes.push_back(table.secondWeight[i] == 0 ? static_cast<std::int32_t>(0x80808080)
                                                           : bytesOf(table.second[i]));
  }
  return table;
}

class ResampleOperation final : public Operation {
 public:
  ResampleOperation(const Planner& planner, const Step& step)
      : kernels_(planner.kernels),
        source_(step.sources[0]),
        shape_(step.shape),
        depth_(source_.strides[1] == 1 && shape_[1] >= kernels_.lanes ? shape_[1] : 1),
        down_(readBlendTable(planner, step.sources[1], step.sources[2])),
        across_(readBlendTable(planner, step.sources[3], step.sources[4])),
        tail_(kernels_, step, depth_ > 1 ? Ints{0, 2, 3} : Ints{0, 1, 2}, {depth_ > 1 ? 1 : 3}),
        length_(shape_[3] * depth_),
        rows_(elementCount(shape_) / length_, std::max<Index>(2 * kTaskElements / length_, 16)),
        band_(std::max<Index>(8 * kBlock / length_, 1)),
        batch_(std::min(source_.shape[2], 2 * shape_[2] >= source_.shape[2]
                                              ? std::max<Index>(3 * kBlock / length_, 8)
                                              : 2)),
        blended_(reserve(batch_ * blendedStride())),
        results_(reserve(band_ * length_)) {
    tasks = rows_.count();
    if (!isFloat(source_.type)) {
      decode_ = kernels_.findElementKernel(Op::Convert, DataType::Float32, source_.type);
      bytes_ = reserve(batch_ * sourceLength() + decode_.leastColumns, 1);
    }
    widened_ = reserve(batch_ * sourceLength() + decode_.leastColumns + kernels_.lanes);
  }

  void run(const Context& context, Index task) const override {
    Range held;  // The rows of this plane that have been blended across.
    const Range rows = rows_[task];
    Index plane = rows.first / shape_[2];
    Index y = rows.first % shape_[2];
    for (Index first = rows.first; first < rows.end(); first += band_) {
      const Index count = std::min(band_, rows.end() - first);
      const Range tailRows =
          depth_ > 1 ? Range{first * shape_[3], count * shape_[3]} : Range{first, count};
      const Range tailColumns = {0, depth_ > 1 ? depth_ : length_};
      std::optional<Tile> output = tail_.destination(context, tailRows, tailColumns);
      if (output && output->rowStride != tailColumns.count) output.reset();
      const Tile results = output.value_or(floatTile(context.local(results_), tailColumns.count));
      for (Index i = 0; i < count; ++i) {
        if (down_.second[y] >= held.end()) {
          held = {down_.first[y], std::min(batch_, source_.shape[2] - down_.first[y])};
          blendAcross(context, plane, held);
        }
        const float* blended = context.local(blended_);
        kernels_.blendRows(results.at(0, i * length_),
                           blended + (down_.first[y] - held.first) * blendedStride(),
                           blended + (down_.second[y] - held.first) * blendedStride(),
                           down_.firstWeight[y], down_.secondWeight[y], length_);
        if (++y < shape_[2]) continue;
        y = 0;
        ++plane;
        held = {};
      }
      if (!output) tail_.run(context, tailRows, tailColumns, results);
    }
  }

 private:
  Index blendedStride() const { return (divideUp(length_, kernels_.width) | 1) * kernels_.width; }
  Index sourceLength() const { return source_.shape[3] * depth_; }

  Tile rowsOf(const Context& context, Index plane, Range rows) const {
    const Ints& strides = source_.strides;
    const Index origin = depth_ > 1
                             ? plane * strides[0]
                             : plane / shape_[1] * strides[0] + plane % shape_[1] * strides[1];
    return context.tile(source_, origin + rows.first * strides[2], strides[2], strides[3]);
  }

  Tile widen(const Context& context, const Tile& from, Range rows) const {
    const Tile cells = floatTile(context.local(widened_), sourceLength());
    const Tile to = decode_.run == nullptr
                        ? cells
                        : Tile{context.local<std::byte>(bytes_), source_.type, sourceLength(), 1};
    if (depth_ == 1) kernels_.copy(to, from, rows.count, source_.shape[3]);
    for (Index row = 0; depth_ > 1 && row < rows.count; ++row) {
      kernels_.copy({to.at(row, 0).data, to.type, depth_, 1},
                    {from.at(row, 0).data, from.type, from.columnStride, 1}, source_.shape[3],
                    depth_);
    }
    if (decode_.run != nullptr) {
      const std::array operands = {cells, to};
      decode_.run(operands.data(), 1, std::max(rows.count * sourceLength(), decode_.leastColumns));
    }
    return {cells.data, cells.type, cells.rowStride, depth_};
  }

  void blendAcross(const Context& context, Index plane, Range rows) const {
    Tile from = rowsOf(context, plane, rows);
    if (depth_ == 1 || !isFloat(from.type)) from = widen(context, from, rows);
    const Tile to = floatTile(context.local(blended_), blendedStride());
    if (depth_ == 1) return kernels_.blendCells(to, from, rows.count, across_);
    for (Index row = 0; row < rows.count; ++row) {
      kernels_.blendPixels(to.row<float>(row), from.at(row, 0), shape_[3], depth_, across_);
    }
  }

  const Kernels& kernels_;
  View source_;
  Shape shape_;
  Index depth_;  ///< The channels in a cell: all of them if they are interleaved, and otherwise 1.
  BlendTable down_, across_;
  Tail tail_;
  Index length_;  ///< Of an output row.
  Partition rows_;
  Index band_;            ///< The rows that go through the tail together.
  Index batch_;           ///< The source rows that are blended across together.
  ElementKernel decode_;  ///< For a source of 8-bit integers.
  Index widened_ = 0;     ///< In scratch, as are the rest.
  Index blended_;
  Index results_;
  Index bytes_ = 0;
};

}  // namespace

Planned plan(Planner& planner, const Step& step, const compiler::Resample&) {
  return std::make_unique<ResampleOperation>(planner, step);
}

}  // namespace nnconform::simd
