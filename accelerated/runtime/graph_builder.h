#pragma once

#include <span>
#include <string>
#include <vector>

#include "accelerated/runtime/context.h"
#include "accelerated/runtime/operator_methods.h"

namespace nnconform::ml {

/// WebNN's MLGraphBuilder. It makes one graph, and is for one thread at a time. Its operands last
/// as long as it does.
class GraphBuilder final : public OperatorMethods {
 public:
  explicit GraphBuilder(Context context);

  Operand input(std::string name, Descriptor descriptor);
  /// Copies the bytes before it returns.
  Operand constant(const Descriptor& descriptor, std::span<const std::byte> bytes);
  Operand constant(DataType type, Number value);
  /// The tensor may be destroyed once the graph is built.
  Operand constant(const Tensor& tensor);
  Operands call(Call call) override;

  /// Ends the building, with a graph that belongs to no device. A `TypeError` does not end it.
  nnconform::Graph finish(const NamedOperands& outputs);
  /// `finish`, and then `Context::compile`.
  Graph build(const NamedOperands& outputs) { return context_.compile(finish(outputs)); }

 private:
  /// Throws `InvalidStateError` once the graph is built or the context is lost.
  nnconform::GraphBuilder& open();

  Context context_;
  nnconform::GraphBuilder builder_;
  std::vector<Tensor> constantTensors_;
  bool hasBuilt_ = false;
};

}  // namespace nnconform::ml
