#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "opset/operator.h"
#include "opset/tensor.h"

namespace nnconform {

/// An index into `Graph::operands`.
using OperandId = std::int32_t;
/// Stands for an optional input that was not given.
inline constexpr OperandId kAbsent = -1;

struct OperandInfo {
  Descriptor descriptor;
  std::string name;                        ///< As the case file calls it. It may be empty.
  std::shared_ptr<const Tensor> constant;  ///< Null unless the operand is a constant.
};

struct Node {
  const Operator* op = nullptr;
  std::vector<OperandId> inputs;  ///< One for each of `op->inputs`, or the items of a sequence.
  std::vector<OperandId> outputs;
  Options options;
  std::string label;

  bool has(std::size_t input) const { return inputs.at(input) != kAbsent; }
};

/// A named input or output of a graph.
struct Port {
  std::string name;
  OperandId operand = kAbsent;
};

/// The most operators in a graph that comes from a file.
inline constexpr std::size_t kMaxOperators = 1 << 20;

/// A validated graph, as `GraphBuilder` makes it. Nodes are in the order of evaluation, and each
/// node and input is needed by some output. An output is never an input or a constant.
struct Graph {
  std::vector<OperandInfo> operands;
  std::vector<Node> nodes;
  std::vector<Port> inputs;
  std::vector<Port> outputs;

  const Descriptor& descriptor(OperandId id) const { return operands.at(id).descriptor; }
};

}  // namespace nnconform
