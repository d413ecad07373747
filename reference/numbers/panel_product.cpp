#include "reference/numbers/panel_product.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "reference/loops/wide.h"

namespace nnconform::reference {
namespace {

// A tile is eight 256-bit accumulators, and a block of both operands fits the L1 cache.
constexpr std::int64_t kTileHeight = 4;
constexpr std::int64_t kTileWidth = 8;
constexpr std::int64_t kBlockDepth = 128;

using Vector [[gnu::vector_size(32)]] = double;

/// Copies elements `first` to `first + depth` of each vector, interleaved in groups of `Width`
/// vectors. The last group is padded with zeros.
template <std::int64_t Width>
void packBlock(const Matrix& matrix, std::int64_t first, std::int64_t depth,
               std::vector<double>& packed) {
  const std::int64_t vectorStride = matrix.interleaved ? 1 : matrix.depth;
  const std::int64_t elementStride = matrix.interleaved ? matrix.count : 1;
  packed.resize((matrix.count + Width - 1) / Width * Width * depth);
  double* next = packed.data();
  for (std::int64_t group = 0; group < matrix.count; group += Width) {
    const double* const source = matrix.elements + group * vectorStride + first * elementStride;
    for (std::int64_t k = 0; k < depth; ++k) {
      for (std::int64_t i = 0; i < Width; ++i) {
        *next++ = group + i < matrix.count ? source[i * vectorStride + k * elementStride] : 0;
      }
    }
  }
}

using Tile = std::array<std::array<double, kTileWidth>, kTileHeight>;

Tile multiplyTile(const double* rows, const double* columns, std::int64_t depth) {
  Vector sums[kTileHeight][2] = {};
  for (std::int64_t k = 0; k < depth; ++k, rows += kTileHeight, columns += kTileWidth) {
    Vector left;
    Vector right;
    std::memcpy(&left, columns, sizeof left);
    std::memcpy(&right, columns + kTileWidth / 2, sizeof right);
    for (std::int64_t i = 0; i < kTileHeight; ++i) {
      sums[i][0] += rows[i] * left;
      sums[i][1] += rows[i] * right;
    }
  }
  return std::bit_cast<Tile>(sums);
}

NNCONFORM_WIDE_LOOP void accumulateProducts(const Matrix& a, const Matrix& b, double* dots) {
  std::vector<double> rows;
  std::vector<double> columns;
  for (std::int64_t first = 0; first < a.depth; first += kBlockDepth) {
    const std::int64_t depth = std::min(kBlockDepth, a.depth - first);
    packBlock<kTileHeight>(a, first, depth, rows);
    packBlock<kTileWidth>(b, first, depth, columns);
    for (std::int64_t row = 0; row < a.count; row += kTileHeight) {
      for (std::int64_t column = 0; column < b.count; column += kTileWidth) {
        const Tile tile = multiplyTile(&rows[row * depth], &columns[column * depth], depth);
        for (std::int64_t i = 0; i < std::min(kTileHeight, a.count - row); ++i) {
          for (std::int64_t j = 0; j < std::min(kTileWidth, b.count - column); ++j) {
            dots[(row + i) * b.count + column + j] += tile[i][j];
          }
        }
      }
    }
  }
}

}  // namespace

std::vector<double> multiplyPanels(const Matrix& a, const Matrix& b) {
  // Packing is not repaid by a few vectors, whose product is limited by memory.
  if (std::min(a.count, b.count) < kTileHeight) return allDots(a, b);
  std::vector<double> dots(a.count * b.count);
  accumulateProducts(a, b, dots.data());
  return dots;
}

}  // namespace nnconform::reference
