#pragma once

// The inner loops. They are the only code that is compiled once for each instruction set; all that
// plans and schedules work calls them through this table, and derives its tiles from its sizes.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "accelerated/compiler/expression.h"

namespace nnconform::simd {

using Index = std::int64_t;

/// `byteSize` without its branches.
inline Index sizeOf(DataType type) {
  static constexpr auto kSizes = [] {
    std::array<std::uint8_t, kDataTypeNames.size()> sizes = {};
    for (std::size_t i = 0; i < sizes.size(); ++i) sizes[i] = byteSize(static_cast<DataType>(i));
    return sizes;
  }();
  return kSizes[static_cast<std::size_t>(type)];
}

/// The corner of a matrix in memory. The strides count elements.
struct Tile {
  // Without initializers, so that an array of tiles costs nothing to declare.
  std::byte* data;
  DataType type;
  Index rowStride;
  Index columnStride;

  Tile at(Index row, Index column) const {
    return {data + (row * rowStride + column * columnStride) * sizeOf(type), type, rowStride,
            columnStride};
  }
  Tile transposed() const { return {data, type, columnStride, rowStride}; }

  template <class T>
  T* row(Index index = 0) const {
    return reinterpret_cast<T*>(data) + index * rowStride;
  }
};

inline Tile floatTile(float* data, Index rowStride, Index columnStride = 1) {
  return {reinterpret_cast<std::byte*>(data), DataType::Float32, rowStride, columnStride};
}

struct ElementKernel {
  /// One instruction over a tile. The operands are the result, which overlaps no other, and then
  /// the arguments.
  void (*run)(const Tile* operands, Index rows, Index columns) = nullptr;
  Index leastColumns = 0;
  /// Rows are always contiguous, but a flexible kernel also reads and writes float16, and reads a
  /// float32 with a column stride of 0.
  bool flexible = false;
  /// A quicker form that is accurate enough for a result in float16. It may be null.
  decltype(run) runForHalf = nullptr;
};

/// What a link of a chain does with the value so far and its own operand.
enum class Link : std::uint8_t {
  Add,
  Sub,
  SubFrom,
  Mul,
  Div,
  RaiseTo,
  LowerTo,
  Abs,
  Neg,
  Store,
  Load,
  Keep,  ///< Only in a `Finish`: sets the value aside, for the stages that have no operand.
};
inline constexpr std::size_t kMaxLinks = 16;

enum class Fold : std::uint8_t {
  Sum,
  SumOfMagnitudes,
  SumOfSquares,
  Product,
  Min,
  Max,
  Peak,  ///< The maximum, when neither NaN nor the sign of zero matters.
  // These two subtract a lane's `shift` first, and store x - shift or its exponential in `kept`.
  SumOfSquaredDeviations,
  SumOfExponentials,
};

/// Folds each row, or each column, of a float tile with contiguous rows of at least `width`.
struct FoldJob {
  Fold fold;
  Tile source;
  Index rows;
  Index columns;
  float* results;
  const float* shifts = nullptr;
  Tile kept = {};
  Tile output = {};  ///< A hint: where the caller will store the results that it makes of `kept`.
};

/// The same for an integer tile of any size, whose type the results have.
using IntegerFold = void (*)(const Tile& tile, Index rows, Index columns, bool alongRows,
                             void* results);

/// A tail that kernels apply to a sum before it leaves its register. The links are `Add`, `Sub`,
/// `Mul` and `Div` with a flexible operand, bounds that are the same in every row, `Keep`, and
/// `Store` to contiguous rows.
struct Finish {
  struct Stage {
    Link link;
    Tile operand;
  };

  Finish() = default;
  explicit Finish(const Tile& output) : count(1) { stages[0] = {Link::Store, output}; }

  Index count = 0;
  std::array<Stage, kMaxLinks> stages;
};

/// Finishes a b, or a b + c. `a` and `c` are float32 with contiguous rows. `b` is a row of panels,
/// each of `width` contiguous columns, and its column stride is the distance between panels.
struct ProductJob {
  Tile a;
  Tile b;
  const Tile* c;  ///< May be null.
  const Finish& finish;
  Index rows;
  Index depth;
  Index panels;
  Index firstRow = 0;  ///< Of the finish.
  Index firstColumn = 0;
};

/// Two vectors of neighbouring output channels, which may overlap.
struct Panel {
  Index column;
  Index spacing;  ///< From the first vector to the second. If it is 0, there is only the first.
  Index source;   ///< The first channel of the image that it reads.
};

/// Finishes a rectangle of a convolution's pixels, all of which have the same taps.
struct WindowJob {
  struct Axis {
    Index outputs = 0;
    Index taps = 0;
    Index sourceGap = 0;  ///< The elements to skip after each tap, or each row of taps.
  };

  /// Each pixel's first tap. Channels are contiguous, and float32 unless depthwise.
  Tile source = {};
  Axis down = {};
  Axis across = {};
  const Finish& finish;
  Index firstRow = 0;  ///< Of the finish, whose rows are pixels.
  Index rowsPerLine;
  std::span<const Panel> panels;
  /// Of the first tap, in [panel][filter row][filter column][depth][lane of the panel].
  const float* weights = nullptr;
  Index panelStride;
  Index weightGap = 0;  ///< The floats to skip after each row of taps.
  Index depth = 0;      ///< The rows of weights in a tap.
  /// Memory to fetch meanwhile. It moves on by `upcomingPace` bytes for each row of weights.
  const std::byte* upcoming;
  Index upcomingPace = 0;
};

/// Finishes the weighted sums of source(r, c + offset) over the taps. With fewer columns than
/// `lanes`, it reads and writes whole vectors, so every tile needs that much slack at its end.
struct StencilJob {
  Tile source;
  const Finish& finish;
  Index rows;
  Index columns;
  const Index* offsets;
  Index taps;
  const float* weights;  ///< By tap.
  /// Whether the taps come in threes, each of which lies one row below the one before.
  bool stacked;
};

enum class Pooling : std::uint8_t {
  Sum,
  SumOfSquares,
  PlainMax,    ///< For cells that are neither NaN nor -0.
  CheckedMax,  ///< The same, but it says whether a result may be wrong, or is -0.
  ExactMax,
};

/// result(r, c) folds `taps` cells, `tapStride` apart, from source(r, c) on. The source is float
/// with contiguous rows of at least `width`, or float32 with a column stride of 2, rows of at least
/// `lanes`, and one more cell to read at their ends.
struct PoolJob {
  Pooling pooling;
  Tile source;
  Tile result;
  Index rows;
  Index columns;
  Index taps;
  Index tapStride;
};

/// For each output of a row, the two cells that it blends and their weights. The lists are padded
/// to a whole number of vectors.
struct BlendTable {
  static constexpr Index kWindow = 4;

  std::vector<std::int32_t> first, second;
  std::vector<float> firstWeight, secondWeight;
  /// If each `kWindow` outputs read from as many cells, starting at their first: which bytes of
  /// those. A cell of no weight is 0x80 in each byte, and its weight is -0, so that it adds -0.
  std::vector<std::int32_t> firstBytes, secondBytes;
};

struct Kernels {
  std::string name;
  Index lanes;        ///< The floats in a vector.
  Index width;        ///< The floats that a kernel takes at once: two vectors.
  Index productRows;  ///< The rows of a product that stay in registers.

  /// `from` is the type of the instruction's last argument.
  ElementKernel (*findElementKernel)(compiler::Op op, DataType type, DataType from);
  /// From a `Load` to a `Store`, with a flexible operand for each link, over at least `width`. The
  /// load may also convert contiguous 8-bit integers.
  void (*chain)(std::span<const Link> links, const Tile* operands, Index rows, Index columns);
  /// Any strides. The types are equal, which keeps every bit, or both are floats.
  void (*copy)(const Tile& to, const Tile& from, Index rows, Index columns);
  void (*foldRows)(const FoldJob&);
  void (*foldColumns)(const FoldJob&);
  IntegerFold (*findIntegerFold)(Fold fold, DataType type);
  /// The first of `count` float32 values that is NaN or outside [low, high], or else `count`.
  Index (*findOutside)(const float* values, Index count, float low, float high);
  void (*multiply)(const ProductJob&);
  /// For few rows, where reading `b` is the whole cost. It may be float16.
  void (*multiplyThin)(const ProductJob&);
  /// The dot product of a float32 row with each row of a float tile, at least `width` long.
  void (*dotRows)(float* results, const float* row, const Tile& tile, Index rows, Index columns);
  void (*slideDense)(WindowJob&);
  void (*slideDepthwise)(WindowJob&);
  void (*stencil)(const StencilJob&);
  /// False if a `CheckedMax` is in doubt.
  bool (*pool)(const PoolJob&);
  /// to = first * firstWeight + second * secondWeight, as a float row of any length.
  void (*blendRows)(const Tile& to, const float* first, const float* second, float firstWeight,
                    float secondWeight, Index count);
  /// A row of `count` pixels, each of `depth` contiguous channels: at least `lanes`.
  void (*blendPixels)(float* to, const Tile& from, Index count, Index depth,
                      const BlendTable& table);
  /// The float32 rows of both tiles have a vector of slack.
  void (*blendCells)(const Tile& to, const Tile& from, Index rows, const BlendTable& table);
  /// Runs `rounds` rounds of independent multiply-adds in registers, and gives their number.
  Index (*exerciseMultipliers)(Index rounds);
};

/// The instruction sets that were compiled and that this processor has, the best first.
const std::vector<Kernels>& availableKernels();

}  // namespace nnconform::simd
