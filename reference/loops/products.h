#pragma once

// The loop for matrix products and convolutions, which are all batches of dot products.

#include "reference/loops/dots.h"

namespace nnconform::reference {

/// In each batch, every row meets every column. Vectors are numbered batch after batch.
struct Product {
  std::int64_t batches;
  std::int64_t rowCount;
  std::int64_t columnCount;
  Vectors rows;
  Vectors columns;
  /// Where the results of a row go in the output.
  std::function<Run(std::int64_t batch, std::int64_t row)> results;
  /// The elements of the third input that go with them.
  std::function<Run(std::int64_t batch, std::int64_t row)> addends;
};

/// Whether a node is a matrix product or a convolution.
bool isProduct(const Node& node);

/// The dot products of such a node.
Product productOf(const Site& site);

/// Gives a result from a dot product and its addend, which is `kNoBias` if the operator has none.
template <class T>
using DotFormula = std::function<T(const Sum<T>&, const T&)>;

/// One thread's work on a product, tile after tile.
template <class T>
class ProductTiles {
 public:
  ProductTiles(Pass<T>& pass, const Product& product, const DotFormula<T>& formula)
      : pass_(pass), product_(product), formula_(formula) {}

  void compute(std::int64_t batch, Run rows, Run columns) {
    std::int64_t wanted = 0;
    for (std::int64_t i = 0; i < rows.count; ++i) {
      wanted += pass_.countWanted(part(product_.results(batch, rows[i]), columns));
    }
    // Loading a vector costs about as much as using it once, and bulk work about a tenth of that.
    if (2 * wanted >= rows.count + columns.count) {
      return computeWhole(batch, rows, columns, 10 * wanted >= rows.count * columns.count);
    }
    for (std::int64_t i = 0; i < rows.count && wanted > 0; ++i) {
      const Run results = product_.results(batch, rows[i]);
      for (std::int64_t j = 0; j < columns.count; ++j) {
        if (!pass_.wants(results[columns[j]])) continue;
        computeWhole(batch, {rows[i], 1}, {columns[j], 1}, false);
      }
    }
  }

 private:
  static Run part(Run whole, Run positions) {
    return {whole[positions.offset], positions.count, whole.stride};
  }

  Sum<T> withFoldedAddend(Sum<T> sum, std::int64_t element) const {
    if constexpr (requires { sum.addCancellingPair(0.0); }) {
      if (!pass_.foldedAddends.empty()) sum.addCancellingPair(pass_.foldedAddends[element]);
    }
    return sum;
  }

  void computeWhole(std::int64_t batch, Run rows, Run columns, bool bulk) {
    a_.load(pass_, product_.rows, batch * product_.rowCount + rows.offset, rows.count);
    b_.load(pass_, product_.columns, batch * product_.columnCount + columns.offset, columns.count);
    const Dots<T> dots(a_, b_, bulk && pass_.allowsBulk());
    addends_.assign(columns.count, kNoBias);
    results_.resize(columns.count);
    const bool hasAddends = product_.addends && pass_.node.has(2);
    for (std::int64_t i = 0; i < rows.count; ++i) {
      const Run run = part(product_.results(batch, rows[i]), columns);
      if (hasAddends) pass_.load(2, part(product_.addends(batch, rows[i]), columns), &addends_[0]);
      for (std::int64_t j = 0; j < columns.count; ++j) {
        if (pass_.wants(run[j]))
          results_[j] = formula_(withFoldedAddend(dots(i, j), run[j]), T(addends_[j]));
      }
      pass_.store(0, run, results_.data());
    }
  }

  Pass<T>& pass_;
  const Product& product_;
  const DotFormula<T>& formula_;
  Panel<T> a_;
  Panel<T> b_;
  std::vector<typename T::Stored> addends_;
  std::vector<T> results_;
};

template <class T>
void mapDots(Pass<T>& pass, const DotFormula<T>& formula) {
  const Product product = productOf(pass);
  const std::int64_t depth = product.rows.depth;
  const std::int64_t height = std::min(panelSize(depth), product.rowCount);
  const std::int64_t width = std::min(panelSize(depth), product.columnCount);
  const std::int64_t down = (product.rowCount + height - 1) / height;
  const std::int64_t across = (product.columnCount + width - 1) / width;
  const std::int64_t cost = (height + width) * depth + height * width;
  pass.divide(product.batches * down * across, cost, [&](std::int64_t first, std::int64_t end) {
    ProductTiles tiles(pass, product, formula);
    for (std::int64_t tile = first; tile < end; ++tile) {
      const std::int64_t row = tile / across % down * height;
      const std::int64_t column = tile % across * width;
      tiles.compute(tile / across / down, {row, std::min(height, product.rowCount - row)},
                    {column, std::min(width, product.columnCount - column)});
    }
  });
}

}  // namespace nnconform::reference
