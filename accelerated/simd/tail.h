#pragma once

#include <optional>
#include <vector>

#include "accelerated/simd/block_plan.h"
#include "accelerated/simd/finish_plan.h"
#include "accelerated/simd/operation.h"

namespace nnconform::simd {

/// Runs a step's element-wise tail on tiles of its result.
///
/// It runs one kernel at a time over a block that stays in the first cache, so the cost of
/// interpreting the expression is spread over the block.
class Tail {
 public:
  /// Room for any type, and not a multiple of a cache way.
  static constexpr Index kRegisterStride = 8 * kBlock + 320;
  static constexpr Index kRegisterBytes = kMaxRegisters * kRegisterStride;

  /// The result is seen as a matrix: its rows run through `rowAxes` of the step's shape in
  /// row-major order, and its columns through `columnAxes`. An expression may read a second
  /// result, whose column stride is given here, as `Op::Result` with an immediate of 1.
  Tail(const Kernels& kernels, const Step& step, const Ints& rowAxes, const Ints& columnAxes,
       Index secondStride = 1);

  /// `result` holds that part of the matrix, in contiguous rows.
  void run(const Context& context, Range rows, Range columns, const Tile& result,
           const Tile& second = {}) const;

  /// Where a primitive may put that part itself, in contiguous rows, in place of calling `run`.
  std::optional<Tile> destination(const Context& context, Range rows, Range columns) const;

  /// Writes the whole tail of that part in the form that a kernel can apply, if it has that form.
  bool placeFinish(const Context& context, Range rows, Range columns, Finish& finish) const;

  /// Whether the first output is contiguous along the rows of the matrix.
  bool storesRows() const { return columns_.stride(0) == 1; }

  /// Where the first output has that element of the matrix.
  Tile firstOutput(const Context& context, Index row, Index column) const;

 private:
  static constexpr std::size_t kMaxViews = 16;
  using Offsets = std::array<Index, kMaxViews>;

  /// Some axes of all the views, collapsed.
  struct Axes {
    std::vector<View> views;

    /// Adds each view's offset at a position, and gives how many positions follow evenly spaced.
    Index locate(Index position, Offsets& offsets) const;
    Index stride(std::size_t view) const { return views[view].strides.back(); }
  };

  /// The views, and then the two results, at the corner of a part that all their strides cover.
  using Corners = std::array<Tile, kMaxViews + 2>;

  /// The views' offsets at the corner of a part, if their strides cover all of it.
  bool locateWhole(Range rows, Range columns, Offsets& offsets) const;
  Tile tileOf(const Context& context, std::size_t view, const Offsets& offsets) const {
    return context.tile(rows_.views[view], offsets[view], rows_.stride(view),
                        columns_.stride(view));
  }
  void runBlocks(const Context& context, Index rows, Index columns, const Corners& corners) const;

  const Kernels& kernels_;
  Axes rows_;  ///< The views are the outputs, then the inputs.
  Axes columns_;
  bool isMove_;
  std::vector<StagePlan> stages_;
  bool transposes_ = false;
  BlockPlan wide_;
  BlockPlan narrow_;  ///< For rows that are shorter than the kernels take.
};

}  // namespace nnconform::simd
