#include "accelerated/runtime/state.h"

#include <algorithm>

#include "opset/require.h"

namespace nnconform::ml {

Resource::Resource(std::shared_ptr<ContextState> owner, std::shared_ptr<void> deviceSide)
    : context(std::move(owner)) {
  const std::scoped_lock lock(context->mutex);
  context->requireNotLost();
  onDevice = std::move(deviceSide);
  context->resources.insert(this);
}

Resource::~Resource() {
  const std::scoped_lock lock(context->mutex);
  release();
  context->resources.erase(this);
}

void Resource::release() {
  if (onDevice) context->timeline.post([last = std::move(onDevice)] {});
}

ContextState::ContextState(Selection chosen)
    : selection(std::move(chosen)), backend(std::make_shared<SelectedBackend>(selection)) {}

ContextState::~ContextState() {
  if (backend) loss.set_value("the context was released");
}

void ContextState::requireNotLost() const {
  if (!backend) throw Error(ErrorKind::InvalidStateError, "the context is lost");
}

void ContextState::cancel(const void* subject, const std::string& why) {
  for (const std::weak_ptr<Pending>& weak : pending) {
    const std::shared_ptr<Pending> result = weak.lock();
    if (result && (subject == nullptr || result->subject() == subject)) result->cancel(why);
  }
}

DeviceTensor* usableTensor(const TensorState& tensor, const ContextState& context) {
  require(tensor.context.get() == &context, "the tensor belongs to another context");
  require(tensor.onDevice != nullptr, "the tensor is destroyed");
  return static_cast<DeviceTensor*>(tensor.onDevice.get());
}

DeviceGraph* usableGraph(const GraphState& graph, const ContextState& context) {
  require(graph.context.get() == &context, "the graph belongs to another context");
  if (!graph.onDevice) throw Error(ErrorKind::InvalidStateError, "the graph is destroyed");
  return static_cast<DeviceGraph*>(graph.onDevice.get());
}

void requireByteLength(const Descriptor& descriptor, std::span<const std::byte> bytes) {
  if (std::ssize(bytes) == descriptor.byteLength()) return;
  fail(ErrorKind::TypeError, "{} takes {} bytes, and {} were given", toString(descriptor),
       descriptor.byteLength(), bytes.size());
}

std::shared_ptr<const HostTensor> copyToHostTensor(const Descriptor& descriptor,
                                                   std::span<const std::byte> bytes) {
  validate(descriptor);
  requireByteLength(descriptor, bytes);
  const auto tensor = std::make_shared<HostTensor>(descriptor);
  std::ranges::copy(bytes, tensor->bytes().begin());
  return tensor;
}

}  // namespace nnconform::ml
