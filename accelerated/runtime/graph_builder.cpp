#include "accelerated/runtime/graph_builder.h"

#include <algorithm>

#include "accelerated/runtime/state.h"
#include "opset/require.h"

namespace nnconform::ml {

GraphBuilder::GraphBuilder(Context context) : context_(std::move(context)) { open(); }

nnconform::GraphBuilder& GraphBuilder::open() {
  if (hasBuilt_) throw Error(ErrorKind::InvalidStateError, "the builder has already built a graph");
  const std::scoped_lock lock(context_.state_->mutex);
  context_.state_->requireNotLost();
  return builder_;
}

Operand GraphBuilder::input(std::string name, Descriptor descriptor) {
  return open().input(std::move(name), std::move(descriptor));
}

Operand GraphBuilder::constant(const Descriptor& descriptor, std::span<const std::byte> bytes) {
  return open().constant(copyToHostTensor(descriptor, bytes));
}

Operand GraphBuilder::constant(DataType type, Number value) { return open().constant(type, value); }

Operand GraphBuilder::constant(const Tensor& tensor) {
  {
    const std::scoped_lock lock(context_.state_->mutex);
    usableTensor(*tensor.state_, *context_.state_);
  }
  require(tensor.constant(), "the tensor is not a constant one");
  constantTensors_.push_back(tensor);
  return open().constant(tensor.state_->constant);
}

Operands GraphBuilder::call(Call call) { return open().add(std::move(call)); }

nnconform::Graph GraphBuilder::finish(const NamedOperands& outputs) {
  nnconform::Graph graph = open().build(outputs);
  const std::scoped_lock lock(context_.state_->mutex);
  for (const Tensor& tensor : constantTensors_) {
    const TensorState& state = *tensor.state_;
    require(state.onDevice ||
                std::ranges::count(graph.operands, state.constant, &OperandInfo::constant) == 0,
            "a constant tensor of the graph is destroyed");
  }
  hasBuilt_ = true;
  return graph;
}

}  // namespace nnconform::ml
