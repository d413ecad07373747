#pragma once

#include "accelerated/simd/operation.h"

namespace nnconform::simd {

/// The base of operations along the middle axis of [outer, extent, inner]. Each position on the
/// other two axes is a lane, and a task takes a run of neighbouring lanes as a tile. Its rows are
/// the lanes where those are long and contiguous, and otherwise its columns are.
class LaneOperation : public Operation {
 protected:
  /// With `keepsTile`, a task's tile should fit in cache. With `widens`, it is never float16.
  LaneOperation(const Planner& planner, View source, bool keepsTile, bool widens = false);

  struct Lanes {
    Index group;  ///< The position on `groupAxis_`.
    Range range;  ///< The positions on `laneAxis_`.
    Tile tile;    ///< With contiguous rows.
    Index rows;
    Index columns;  ///< At least a kernel's width, so maybe more than there are lanes.
  };

  Lanes fetch(const Context& context, Index task) const;
  void fold(const Lanes& lanes, Fold fold, float* results, const float* shifts = nullptr,
            const Tile& kept = {}, const Tile& output = {}) const;
  /// A tile of lanes as [lane, position].
  Tile byLane(const Tile& tile) const { return alongRows_ ? tile : tile.transposed(); }
  /// How many elements to reserve for one value of each lane, and for a whole tile.
  Index laneCapacity() const { return std::max(runs_.longest(), kernels_.width); }
  Index tileCapacity() const { return (alongRows_ ? runs_.longest() : laneCapacity()) * extent_; }

  const Kernels& kernels_;
  const View source_;
  const Index extent_;
  const Index laneAxis_;
  const Index groupAxis_;
  const bool alongRows_;

 private:
  Partition runs_;
  std::optional<Index> staged_;  ///< In scratch, unless the source is read in place.
};

}  // namespace nnconform::simd
