#pragma once

// Matrix products and convolutions, as the one kind of product that `kernels/product.cl` describes.

#include <optional>

#include "accelerated/opencl/planning/planner.h"

namespace nnconform::opencl {

struct WindowedProduct {
  compiler::View left;   ///< [batch..., rows, window height, window width, channels]
  compiler::View right;  ///< [batch..., images, channels, height, width]
  std::optional<compiler::Window> window;
  Shape image;                    ///< The height and width of the result.
  bool transposedResult = false;  ///< Whether the tail takes each batch in column-major order.

  std::int64_t batchRank() const { return right.rank() - 4; }
  std::int64_t batches() const { return elementCount(std::span(right.shape).first(batchRank())); }
  std::int64_t imageCount() const { return right.shape[batchRank()]; }
  std::int64_t rows() const { return left.shape[batchRank()]; }
  std::int64_t columns() const { return imageCount() * elementCount(image); }
  std::int64_t channels() const { return left.shape.back(); }
  std::int64_t terms() const { return elementCount(std::span(left.shape).last(3)); }
};

struct Blocking {
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t partLength;

  std::int64_t blocks(const WindowedProduct& product) const {
    return product.batches() * divideUp(product.rows(), rows) *
           divideUp(product.columns(), columns);
  }
};

/// The first `batchRank` dimensions of a view, and then others.
Shape withBatch(const compiler::View& view, std::int64_t batchRank, const Shape& rest);

/// Writes the plan that all the product's kernels share, and adds the launch.
void launchProduct(Planner& planner, LaunchWriter&& writer, const WindowedProduct& product,
                   const Blocking& blocking, const compiler::Step& step);

void planProductForCpu(Planner& planner, WindowedProduct product, const compiler::Step& step);
void planProductForGpu(Planner& planner, WindowedProduct product, compiler::Step step);

}  // namespace nnconform::opencl
