#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "opset/graph.h"
#include "opset/operators/layout.h"

namespace nnconform {

/// What a backend can run, in the shape of WebNN's `opSupportLimits()`.
struct SupportLimits {
  /// By operand name. An operand that is left out has no limits of its own.
  using OperandLimits = std::map<std::string, TensorLimits, std::less<>>;

  /// An operator that is left out is not supported.
  std::map<std::string, OperandLimits, std::less<>> operators;
  TensorLimits input = {kAnyType | kFourBitIntegers, {}};
  TensorLimits constant = input;
  TensorLimits output = input;
  std::int64_t maxTensorByteLength = kMaxDimension * byteSize(DataType::Int64);
  InputLayout preferredInputLayout = InputLayout::Nchw;
  /// Limits that the members above cannot express, in words.
  std::vector<std::string> notes;
};

/// Everything that passes validation.
const SupportLimits& allowedLimits();

/// What the specification demands of every implementation.
const SupportLimits& requiredLimits();

/// Why a node lies outside the limits, or nothing if it lies within them.
std::optional<std::string> whyUnsupported(const SupportLimits& limits, const Graph& graph,
                                          const Node& node);

/// The same for the first such node, input, constant or output of a graph.
std::optional<std::string> whyUnsupported(const SupportLimits& limits, const Graph& graph);

}  // namespace nnconform
