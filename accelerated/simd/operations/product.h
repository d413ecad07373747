#pragma once

// The blocked matrix product, which convolutions use too.

#include "accelerated/simd/tail.h"

namespace nnconform::simd {

/// One side of a batch of products: matrices of lanes by depth, which need not exist in memory.
/// The lanes are the result's rows for the left side, and its columns for the right.
class Factor {
 public:
  virtual ~Factor() = default;

  /// Copies a part to a tile whose rows are lanes.
  virtual void load(const Context& context, Index batch, Range lanes, Range depth,
                    const Tile& to) const = 0;
  /// A whole matrix, if it does exist.
  virtual std::optional<Tile> find(const Context&, Index /*batch*/) const { return std::nullopt; }
  /// A view [batch..., lanes, depth...] of it, if it has one.
  virtual const View* view() const { return nullptr; }
};

/// The factor of a view whose first `batchRank` axes are the batch, and whose next is the lanes.
std::unique_ptr<Factor> makeFactor(const Kernels& kernels, View view, Index batchRank);

struct ProductPlan {
  std::unique_ptr<Factor> left;
  std::unique_ptr<Factor> right;
  Shape batch;
  Index rows;
  Index columns;
  Index depth;
  Tail tail;  ///< It sees the batch stacked as rows.
};

Planned planProduct(Planner& planner, ProductPlan plan);

/// The multiply-adds for each step of depth, counting those on the padding of a last panel.
inline Index paddedArea(const Kernels& kernels, Index rows, Index columns) {
  return rows * roundUp(columns, kernels.width);
}

}  // namespace nnconform::simd
