#pragma once

// What the compiler makes of a graph: a list of device-neutral steps over flat storages.
//
// A step is a primitive followed by an element-wise tail. The primitive reads `sources` and gives a
// result of `shape`, which is never stored as such: the tail combines each of its elements with
// further inputs, and stores the outputs. Float sources may be float32 or float16, each on its own,
// and their arithmetic is float32. Views have any strides unless a primitive says otherwise.

#include <array>
#include <cstdint>
#include <memory>
#include <variant>
#include <vector>

#include "accelerated/compiler/expression.h"
#include "accelerated/compiler/view.h"
#include "opset/tensor.h"

namespace nnconform::compiler {

/// No sources and no result: the tail is the whole step. Strided copies and fills are maps too.
/// A copy may read one part of the storage that it writes, but the two parts never overlap.
struct Map {};

/// Source [outer, extent, inner], of any type. Result [outer, inner].
/// Nothing overflows or underflows inside `Product`, `Mean`, `L2`, `LogSum` and `LogSumExp`.
struct Reduce {
  enum Kind : std::uint8_t {
    kSum,
    kL1,
    kSumSquare,
    kProduct,
    kMin,     ///< As `Op::Min`.
    kMax,     ///< As `Op::Max`.
    kArgMin,  ///< An int32: the first NaN, or else the first extreme. The two zeros tie.
    kArgMax,
    kMean,  ///< Floats only, as are the rest.
    kL2,
    kLogSum,
    kLogSumExp,
  };
  Kind kind = kSum;
};

/// Running sums along the middle axis of a source [outer, extent, inner], whose shape the result
/// has. The tail is a move to a view of that shape. A reversed scan has reversed views.
struct Scan {
  bool exclusive = false;
};

/// Over the middle axis of a float source [outer, extent, inner], whose shape the result has.
struct Normalize {
  enum Kind : std::uint8_t {
    kSoftmax,
    kStandardize,  ///< (x - mean) / sqrt(variance + epsilon), with the variance from deviations.
  };
  Kind kind = kSoftmax;
  float epsilon = 0;
};

/// Float sources [batch..., m, k] and [batch..., k, n]. Result [batch..., m, n].
struct Product {};

/// Along one axis, tap t of output o reads the cell `o * stride + t * dilation - padding`, which
/// may lie outside the source on either side. The padding may be negative.
struct WindowAxis {
  std::int64_t size = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  std::int64_t padding = 0;
};
/// Height, then width.
using Window = std::array<WindowAxis, 2>;

/// Float sources [n, c, h, w] and [o, c / groups, window height, window width], whatever their
/// order in memory. Result [n, o, height, width]. Taps outside the source are skipped, even
/// if their weights are not finite. A transposed convolution becomes one of these for each phase
/// of its strides.
struct Convolution {
  Window window;
  std::int64_t groups = 1;
};

/// Source [n, c, h, w]. Result [n, c, height, width]. Cells outside the source do not count. A
/// window with no cell gives 0, or for `kMax` minus infinity or the lowest integer.
struct Pool {
  enum Kind : std::uint8_t { kAverage, kL2, kMax };
  Kind kind = kMax;
  Window window;
};

/// Linear interpolation of a source [a, b, h, w], float or 8-bit. Result [a, b, height, width], in
/// float32. Four dense constant sources follow: for the height and then for the width, the int32
/// cells [size, 2] that each output blends, and their float32 weights [size, 2]. Where the second
/// weight is 0 the result is the first cell, even if that is infinite. The first is never 0.
struct Resample {};

/// How a tuple of indices, consecutive in memory, picks an element. Index j is clamped to
/// [-extents[j], extents[j] - 1], counts from the end if negative, and is scaled by strides[j].
struct Indexing {
  Ints extents;
  Ints strides;
};

/// The sources are a table and the first index of each tuple. Both, and the result, have the shape
/// [outer, count, inner]. An element comes from its place in the table's view plus the offset that
/// its tuple picks. The tail is a move to a dense view of that shape.
struct Gather : Indexing {};

/// The reverse: the sources are updates and indices, and each update goes to its place in the
/// output's view plus the offset that its tuple picks. Updates can collide only along `count`,
/// where the last wins. The tail is a move, and an earlier step has filled the output.
struct Scatter : Indexing {};

using Primitive = std::variant<Map, Reduce, Scan, Normalize, Product, Convolution, Pool, Resample,
                               Gather, Scatter>;

struct Step {
  Primitive primitive;
  std::vector<View> sources;
  Shape shape;

  /// The tail. Its views all have one shape, which is `shape` with some axes split in several (and
  /// axes of size 1 added or dropped), so row-major positions in the two agree.
  Expression expression;
  std::vector<View> inputs;
  std::vector<View> outputs;

  /// Calls `visit` with each view that the step reads.
  template <class Visitor>
  void forEachRead(Visitor visit) const {
    for (const View& view : sources) visit(view);
    for (const View& view : inputs) visit(view);
  }

  /// The same, and then with each that it writes.
  template <class Visitor>
  void forEachView(Visitor visit) const {
    forEachRead(visit);
    for (const View& view : outputs) visit(view);
  }

  template <class Kind>
  bool is() const {
    return std::holds_alternative<Kind>(primitive);
  }
};

struct Storage {
  enum Kind : std::uint8_t {
    kInput,      ///< The graph's input number `place`.
    kOutput,     ///< The graph's output number `place`. Later steps may read it.
    kConstant,   ///< The bytes of `data`.
    kFolded,     ///< Written by the setup for the other steps, to which it is a constant.
    kTemporary,  ///< In slot number `place`, which it shares with others over time.
    kUnused,     ///< No step refers to it.
  };

  Kind kind = kTemporary;
  std::int64_t byteLength = 0;
  std::int64_t place = 0;
  std::shared_ptr<const Tensor> data;

  bool isConstant() const { return kind == kConstant || kind == kFolded; }
};

struct Program {
  std::vector<Storage> storages;
  std::vector<Step> setup;  ///< Run once, in order. They depend on constants alone.
  std::vector<Step> steps;  ///< Run in order at each dispatch.
  Ints slotBytes;
};

}  // namespace nnconform::compiler
