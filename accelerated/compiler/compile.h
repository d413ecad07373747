#pragma once

#include <functional>
#include <limits>
#include <optional>
#include <string_view>

#include "accelerated/compiler/program.h"
#include "opset/graph.h"

namespace nnconform::compiler {

struct ConvolutionSizes {
  Shape result;  ///< [n, o, h, w]
  Shape filter;  ///< [o, c / groups, h, w]
  std::int64_t groups = 1;
  bool inputHasChannelsLast = false;
};

/// What a backend asks of the compiler.
struct Target {
  /// Whether to keep a step that fusion proposes. If it never does, each primitive's tail is a move
  /// to a view of the step's own shape, and each map is at most one operator.
  std::function<bool(const Step&)> acceptsFused = [](const Step&) { return true; };
  /// Whether a convolution should have the channels of its input and its result last in memory.
  std::function<bool(const ConvolutionSizes&)> prefersChannelsLast =
      [](const ConvolutionSizes& sizes) { return sizes.inputHasChannelsLast; };
  /// Lowering avoids an optional temporary that is larger than this.
  std::int64_t maxBufferBytes = std::numeric_limits<std::int64_t>::max();

  bool canAllocate(DataType type, std::int64_t elementCount) const {
    return elementCount <= maxBufferBytes / byteSize(type);
  }
};

/// Lowers a graph, folds its constants, fuses its steps and plans its memory.
Program compile(const Graph& graph, const Target& target = {});

/// The text of `functions.inl`, for a backend that compiles its kernels at run time.
std::string_view functionSource();

struct Function {
  Op op;
  std::string_view name;
  int arity = 1;
};

/// The function of that text or of its vocabulary that computes `op` on float32, if there is one.
std::optional<Function> functionFor(Op op);

}  // namespace nnconform::compiler
