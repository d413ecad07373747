// Each sum waits for the one before it, so vectors run across the lanes. A task takes its lanes as
// the columns of a block, copied if need be, sums down it, and carries the totals to the next.

#include "accelerated/simd/operation.h"

namespace nnconform::simd {
namespace {

/// The two tiles have contiguous rows, and may be the same.
template <class T, bool Exclusive>
void sumDown(const Tile& to, const Tile& from, T* totals, Index rows, Index columns) {
  if (columns == 1) {
    T total = *totals;
    T* out = to.row<T>();
    const T* in = from.row<T>();
    for (Index row = 0; row < rows; ++row, out += to.rowStride, in += from.rowStride) {
      const T before = total;
      total += *in;
      *out = Exclusive ? before : total;
    }
    *totals = total;
    return;
  }
  for (Index row = 0; row < rows; ++row) {
    T* out = to.row<T>(row);
    const T* in = from.row<T>(row);
#pragma omp simd
    for (Index i = 0; i < columns; ++i) {
      const T before = totals[i];
      const T after = before + in[i];
      totals[i] = after;
      out[i] = Exclusive ? before : after;
    }
  }
}

class ScanOperation final : public Operation {
 public:
  ScanOperation(const Kernels& kernels, const Step& step, bool exclusive)
      : kernels_(kernels),
        source_(step.sources[0]),
        output_(step.outputs[0]),
        type_(compiler::widened(source_.type)),
        exclusive_(exclusive),
        laneAxis_(source_.shape[2] >= std::min(source_.shape[0], kernels.width) ? 2 : 0) {
    const Index widest = laneAxis_ == 2 ? kBlockElements / 4 : kernels.width;
    lanes_ = {source_.shape[laneAxis_], std::max(widest, kBlockElements / source_.shape[1]),
              kernels.width};
    positions_ = {source_.shape[1], kBlockElements / lanes_.longest()};
    tasks = source_.shape[2 - laneAxis_] * lanes_.count();
    totals_ = reserve(lanes_.longest(), byteSize(type_));
    block_ = reserve(lanes_.longest() * positions_.longest(), byteSize(type_));
  }

  void run(const Context& context, Index task) const override {
    const Range lanes = lanes_[task % lanes_.count()];
    const auto tileOf = [&](const View& view) {
      return context
          .tile(view, task / lanes_.count() * view.strides[2 - laneAxis_], view.strides[1],
                view.strides[laneAxis_])
          .at(0, lanes.first);
    };
    const Tile block = {context.local<std::byte>(block_), type_, lanes.count, 1};
    const auto sumAs = [&]<class T>(T zero) {
      std::fill_n(context.local<T>(totals_), lanes.count, zero);
      for (Index part = 0; part < positions_.count(); ++part) {
        const Range positions = positions_[part];
        const Tile from = tileOf(source_).at(positions.first, 0);
        const Tile to = tileOf(output_).at(positions.first, 0);
        const bool inPlace = source_.type == type_ &&
                             (lanes.count == 1 || (from.columnStride == 1 && to.columnStride == 1));
        if (!inPlace) kernels_.copy(block, from, positions.count, lanes.count);
        const auto sum = exclusive_ ? sumDown<T, true> : sumDown<T, false>;
        sum(inPlace ? to : block, inPlace ? from : block, context.local<T>(totals_),
            positions.count, lanes.count);
        if (!inPlace) kernels_.copy(to, block, positions.count, lanes.count);
      }
    };
    // Only -0 leaves every first term as it is, but a sum of no terms is +0.
    if (type_ == DataType::Float32) return sumAs(exclusive_ ? 0.0F : -0.0F);
    byteSize(type_) == 4 ? sumAs(std::uint32_t{0}) : sumAs(std::uint64_t{0});
  }

 private:
  static constexpr Index kBlockElements = 4096;

  const Kernels& kernels_;
  View source_;
  View output_;
  DataType type_;
  bool exclusive_;
  Index laneAxis_;
  Partition lanes_, positions_;
  Index totals_ = 0, block_ = 0;  ///< In scratch.
};

}  // namespace

Planned plan(Planner& planner, const Step& step, const compiler::Scan& scan) {
  return std::make_unique<ScanOperation>(planner.kernels, step, scan.exclusive);
}

}  // namespace nnconform::simd
