#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "opset/graph.h"

namespace nnconform {

class GraphBuilder;

/// A value in a graph that is being built. `Operand{}` is an optional input left out.
class Operand {
 public:
  Operand() = default;

  explicit operator bool() const { return builder_ != nullptr; }
  GraphBuilder& builder() const { return *builder_; }
  const Descriptor& descriptor() const;
  DataType dataType() const { return descriptor().dataType; }
  const Shape& shape() const { return descriptor().shape; }
  std::int64_t rank() const { return descriptor().rank(); }

 private:
  friend class GraphBuilder;
  Operand(GraphBuilder* builder, OperandId id) : builder_(builder), id_(id) {}

  GraphBuilder* builder_ = nullptr;
  OperandId id_ = kAbsent;
};

/// One use of an operator.
struct Call {
  const Operator* op = nullptr;
  std::vector<Operand> inputs;  ///< In the order of `op->inputs`. Trailing ones may be left out.
  Options options;
  std::string label;

  const Operand& operator[](std::size_t index) const { return inputs.at(index); }
  /// The operator's name and any label, as a message has them.
  std::string title() const;
};

using Operands = std::vector<Operand>;
using NamedOperands = std::vector<std::pair<std::string, Operand>>;

/// Validates each step as WebNN does, with a `TypeError` that names the operator and the rule.
class GraphBuilder {
 public:
  GraphBuilder() = default;
  GraphBuilder(const GraphBuilder&) = delete;
  GraphBuilder& operator=(const GraphBuilder&) = delete;

  Operand input(std::string name, Descriptor descriptor);
  Operand constant(std::shared_ptr<const Tensor> tensor);
  Operand constant(Tensor tensor);
  /// A scalar.
  Operand constant(DataType type, Number value);

  std::vector<Operand> add(Call call);
  std::size_t operatorCount() const { return nodes_.size(); }

  /// Names an operand for messages and files.
  void setName(const Operand& operand, std::string name);

  /// The graph of `outputs` and what they depend on.
  Graph build(const NamedOperands& outputs) const;

 private:
  friend class Operand;
  Operand addOperand(OperandInfo info);
  std::vector<Descriptor> infer(Call& call) const;

  std::deque<OperandInfo> operands_;
  std::vector<Node> nodes_;
  std::vector<Port> inputs_;
  std::set<std::string> inputNames_;
};

/// Adds an operator to the builder of its first input. With no options, it takes the defaults.
std::vector<Operand> applyAll(std::string_view op, std::vector<Operand> inputs,
                              Options options = {});
/// The same, for the first or only output.
Operand apply(std::string_view op, std::vector<Operand> inputs, Options options = {});

using OperandCopies = std::unordered_map<OperandId, Operand>;

/// Copies a node of `graph`, and its constants, into `builder`. `operands` holds the copy of each
/// of the graph's operands so far, and gains the node's outputs.
void copyNode(GraphBuilder& builder, const Graph& graph, const Node& node, OperandCopies& operands);

/// Gives the operands that stand for a node's outputs, from the node's call in the new graph.
using NodeRewriter = std::function<std::vector<Operand>(const Node&, const Call&)>;

/// Copies `graph` with each node replaced by what `rewriter` builds for it.
Graph rewrite(const Graph& graph, const NodeRewriter& rewriter);

/// Whether the operator is composite and has no four-bit operand, which no other operator takes.
bool canDecompose(const Graph& graph, const Node& node);

/// Replaces each composite operator that `wanted` picks by its decomposition, and so on down.
Graph decompose(const Graph& graph, const std::function<bool(const Node&)>& wanted);

}  // namespace nnconform
