#pragma once

// One run of one kernel, and the writing of the `Plan` struct that the kernel's file declares.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "accelerated/compiler/steps.h"

namespace nnconform::opencl {

using compiler::divideUp;

enum class Kernel : std::uint8_t {
  Interpreter,
  Map,
  Transpose,
  Reduce,
  MultiplyLines,
  Normalize,
  Scan,
  Stencil,
  Resample,
  Gather,
  Scatter,
  ProductCpu,
  ProductGpu,
  ProductMatrix,
};

struct Launch {
  Kernel kernel = Kernel::Map;
  /// The OpenCL C that precedes the kernel's files. Launches with equal text share a program.
  std::string definitions;
  std::vector<std::uint32_t> words;           ///< The first argument.
  std::vector<compiler::StorageId> storages;  ///< The other arguments.
  std::int64_t groups = 1;
  std::int64_t groupSize = 1;
};

/// What `kernels/vectors.cl` needs defined.
struct Variant {
  std::int64_t lanes = 1;
  std::int64_t run = 1;
  bool floatSource = true;
  bool floatResult = floatSource;
  bool aligned = false;
};

/// A field is named as in a C designator, without the first dot: "window[0].stride".
class LaunchWriter {
 public:
  LaunchWriter(Kernel kernel, const Variant& variant, std::int64_t groupSize, bool specialized,
               std::span<const compiler::Storage> storages);

  bool specialized() const { return specialized_; }

  void define(std::string_view macro, std::string_view text);
  void define(std::string_view macro, std::int64_t value);

  /// A field whose value is part of the program.
  void literal(std::string_view field, std::int64_t value);
  /// A field whose value is passed at run time, modulo 2^32.
  void argument(std::string_view field, std::int64_t value);
  /// A field that decides which code runs: a literal if specialized, and otherwise an argument.
  void form(std::string_view field, std::int64_t value);
  /// A size or a stride. It is a form from 0 to `small`, where knowing it saves work.
  void size(std::string_view field, std::int64_t value, std::int64_t small = 1);

  void divisor(std::string_view field, std::int64_t value);
  void buffer(std::string_view field, compiler::StorageId storage);
  /// Its strides are written as by `size`.
  void view(std::string_view field, const compiler::View& view, std::int64_t small = 1);
  /// The fields of `kernels/window.cl`, for a source and a result whose last axes are h and w.
  void window(const compiler::Window& window, const Shape& source, const Shape& result);

  Launch finish(std::int64_t groups) &&;

 private:
  Launch launch_;
  std::string plan_;
  bool specialized_;
  std::span<const compiler::Storage> storages_;
};

/// The type's number in `kernels/arithmetic.cl`.
int typeCode(DataType type);

}  // namespace nnconform::opencl
