#include "accelerated/runtime/context.h"

#include <algorithm>
#include <unordered_map>

#include "accelerated/runtime/state.h"
#include "opset/require.h"

namespace nnconform::ml {
namespace {

/// Runs a call on a backend, and gives what it throws as an error of the specification's kind.
template <class Work>
std::optional<Error> attempt(ErrorKind kind, std::string_view what, const Work& work) {
  try {
    work();
    return std::nullopt;
  } catch (const std::exception& error) {
    return Error(kind, error.what()).within(what);
  }
}

template <class Work>
void attemptOrThrow(ErrorKind kind, std::string_view what, const Work& work) {
  if (const auto error = attempt(kind, what, work)) throw Error(*error);
}

/// A future that holds the exception being handled.
template <class Result>
std::future<Result> rejected() {
  std::promise<Result> promise;
  promise.set_exception(std::current_exception());
  return promise.get_future();
}

/// Calls `use` with the item of `given` for each port in turn, once they are seen to match.
template <class Named, class Describe, class Use>
void matchPorts(std::string_view kind, const NamedDescriptors& ports, const Named& given,
                const Describe& describe, const Use& use) {
  require(given.size() == ports.size(), "the graph has {} {}s, and {} were given", ports.size(),
          kind, given.size());
  // Items that come in the graph's order need no index.
  std::unordered_map<std::string_view, decltype(given.begin())> index;
  auto found = given.begin();
  for (const auto& port : ports) {
    if (found == given.end() || found->first != port.first) {
      if (index.empty()) {
        for (auto item = given.begin(); item != given.end(); ++item) index[item->first] = item;
      }
      require(index.contains(port.first), "the {} '{}' is missing", kind, port.first);
      found = index[port.first];
    }
    if (const Descriptor& descriptor = describe(found->second); descriptor != port.second) {
      fail(ErrorKind::TypeError, "the {} '{}' is {}, and must be {}", kind, port.first,
           toString(descriptor), toString(port.second));
    }
    use((found++)->second);
  }
}

NamedDescriptors describePorts(const nnconform::Graph& graph, const std::vector<Port>& ports) {
  NamedDescriptors named;
  for (const Port& port : ports) named.emplace_back(port.name, graph.descriptor(port.operand));
  return named;
}

void run(DeviceGraph& graph, std::size_t inputCount) {
  const std::span all(graph.arguments);
  graph.executable->dispatch(all.first(inputCount), all.subspan(inputCount));
}

/// The first failure among the inputs, or else that of the run, passes to the outputs.
void runOnTensors(DeviceGraph& graph, std::span<DeviceTensor* const> tensors,
                  std::size_t inputCount) {
  std::optional<Error> failure;
  graph.arguments.clear();
  for (const DeviceTensor* tensor : tensors) {
    const bool matters = graph.arguments.size() < inputCount || !tensor->buffer;
    if (matters && !failure) failure = tensor->failure;
    graph.arguments.push_back(tensor->buffer.get());
  }
  if (!failure) {
    failure =
        attempt(ErrorKind::OperationError, "a dispatch failed", [&] { run(graph, inputCount); });
  }
  for (DeviceTensor* output : tensors.subspan(inputCount)) output->failure = failure;
}

HostTensors runOnHostTensors(Backend& backend, DeviceGraph& graph, const NamedDescriptors& inputs,
                             const NamedDescriptors& outputs, const HostTensors& values) {
  HostTensors results;
  attemptOrThrow(ErrorKind::OperationError, "compute failed", [&] {
    graph.arguments.clear();
    const auto nextBuffer = [&](const Descriptor& descriptor) {
      const std::size_t index = graph.arguments.size();
      if (index == graph.ownBuffers.size()) {
        graph.ownBuffers.push_back(backend.allocate(descriptor));
      }
      return graph.arguments.emplace_back(graph.ownBuffers[index].get());
    };
    for (const auto& [name, descriptor] : inputs) {
      nextBuffer(descriptor)->write(values.at(name).bytes());
    }
    for (const auto& [name, descriptor] : outputs) nextBuffer(descriptor);
    run(graph, inputs.size());
    std::size_t index = inputs.size();
    for (const auto& [name, descriptor] : outputs) {
      graph.arguments[index++]->read(results.emplace(name, descriptor).first->second.bytes());
    }
  });
  return results;
}

}  // namespace

DataType Tensor::dataType() const { return state_->descriptor.dataType; }
const Shape& Tensor::shape() const { return state_->descriptor.shape; }
bool Tensor::readable() const { return state_->readable; }
bool Tensor::writable() const { return state_->writable; }
bool Tensor::constant() const { return state_->constant != nullptr; }

void Tensor::destroy() const {
  ContextState& context = *state_->context;
  const std::scoped_lock lock(context.mutex);
  if (state_->onDevice) context.cancel(state_->onDevice.get(), "the tensor was destroyed");
  state_->release();
}

const NamedDescriptors& Graph::inputs() const { return state_->inputs; }
const NamedDescriptors& Graph::outputs() const { return state_->outputs; }
const std::vector<Device>& Graph::devices() const { return state_->devices; }
const std::vector<Substitution>& Graph::substitutions() const { return state_->substitutions; }

void Graph::destroy() const {
  const std::scoped_lock lock(state_->context->mutex);
  state_->release();
}

Context::Context(const ContextOptions& options) : Context(selectInstalledDevice(options)) {}

Context::Context(Selection selection)
    : state_(std::make_shared<ContextState>(std::move(selection))) {}

const Selection& Context::selection() const { return state_->selection; }

std::vector<Device> Context::devices() const {
  std::vector<Device> devices = {selection().chosen->device};
  if (selection().fallback) devices.push_back(selection().fallback->device);
  return devices;
}

const SupportLimits& Context::opSupportLimits() const { return selection().chosen->limits; }

Support Context::querySupport(const SupportQuery& query) const {
  if (!whatIsLacking(opSupportLimits(), query)) {
    return selection().isStandIn ? Support::Fallback : Support::Optimized;
  }
  const auto& cpu = selection().fallback;
  return cpu && !whatIsLacking(cpu->limits, query) ? Support::Fallback : Support::Unsupported;
}

Graph Context::compile(const nnconform::Graph& graph) const {
  const auto state = std::make_shared<GraphState>(state_, std::make_shared<DeviceGraph>());
  state->inputs = describePorts(graph, graph.inputs);
  state->outputs = describePorts(graph, graph.outputs);
  std::unique_lock lock(state_->mutex);
  auto compiled = state_->promise(
      [graph, target = usableGraph(*state, *state_), backend = state_->backend.get()] {
        std::unique_ptr<PlacedExecutable> executable;
        attemptOrThrow(ErrorKind::OperationError, "cannot compile the graph",
                       [&] { executable = backend->compilePlaced(graph); });
        std::pair report(executable->devices(), executable->substitutions());
        target->executable = std::move(executable);
        return report;
      });
  lock.unlock();
  std::tie(state->devices, state->substitutions) = compiled.get();
  return Graph(state);
}

Graph Context::loadModel(const std::filesystem::path& file, const ImportOptions& options) const {
  // The file's own copy of the weights goes before the backend makes its.
  const nnconform::Graph graph = OnnxModel(file).toGraph(options);
  return compile(graph);
}

Tensor Context::emptyTensor(const TensorDescriptor& descriptor) const {
  const auto state = std::make_shared<TensorState>(state_, std::make_shared<DeviceTensor>());
  state->descriptor = {descriptor.dataType, descriptor.shape};
  validate(state->descriptor);
  const auto& cpu = selection().fallback;
  const std::int64_t most =
      std::max(opSupportLimits().maxTensorByteLength, cpu ? cpu->limits.maxTensorByteLength : 0);
  require(state->descriptor.byteLength() <= most, "{} takes {} bytes, and the limit is {}",
          toString(state->descriptor), state->descriptor.byteLength(), most);
  state->readable = descriptor.readable;
  state->writable = descriptor.writable;
  return Tensor(state);
}

Tensor Context::createTensor(const TensorDescriptor& descriptor) const {
  Tensor tensor = emptyTensor(descriptor);
  const std::scoped_lock lock(state_->mutex);
  state_->requireNotLost();
  state_->timeline.post([target = usableTensor(*tensor.state_, *state_),
                         backend = state_->backend.get(), wanted = tensor.state_->descriptor] {
    target->failure = attempt(ErrorKind::UnknownError, "cannot allocate the tensor",
                              [&] { target->buffer = backend->allocate(wanted); });
  });
  return tensor;
}

Tensor Context::importTensor(const TensorDescriptor& descriptor,
                             const std::function<std::unique_ptr<Buffer>(Backend&)>& wrap) const {
  Tensor tensor = emptyTensor(descriptor);
  std::unique_lock lock(state_->mutex);
  state_->requireNotLost();
  auto wrapped = state_->promise([wrap, target = usableTensor(*tensor.state_, *state_),
                                  home = &state_->backend->homeOf(tensor.state_->descriptor)] {
    target->buffer = wrap(*home);
  });
  lock.unlock();
  wrapped.get();
  return tensor;
}

Tensor Context::createConstantTensor(const Descriptor& descriptor,
                                     std::span<const std::byte> bytes) const {
  Tensor tensor = emptyTensor({descriptor.dataType, descriptor.shape});
  tensor.state_->constant = copyToHostTensor(descriptor, bytes);
  return tensor;
}

void Context::writeTensor(const Tensor& tensor, std::span<const std::byte> bytes) const {
  require(tensor.writable(), "the tensor is not writable");
  requireByteLength(tensor.state_->descriptor, bytes);
  std::vector copy(bytes.begin(), bytes.end());
  const std::scoped_lock lock(state_->mutex);
  state_->timeline.post([target = usableTensor(*tensor.state_, *state_), copy = std::move(copy)] {
    if (!target->buffer) return;
    target->failure =
        attempt(ErrorKind::UnknownError, "a write failed", [&] { target->buffer->write(copy); });
  });
}

void Context::dispatch(const Graph& graph, const NamedTensors& inputs,
                       const NamedTensors& outputs) const {
  std::vector<DeviceTensor*> tensors;
  tensors.reserve(inputs.size() + outputs.size());
  const auto describe = [](const Tensor& tensor) -> const Descriptor& {
    return tensor.state_->descriptor;
  };
  const std::scoped_lock lock(state_->mutex);
  DeviceGraph* const target = usableGraph(*graph.state_, *state_);
  const std::uint64_t number = ++state_->dispatchCount;
  const auto use = [&](const Tensor& tensor) {
    tensors.push_back(usableTensor(*tensor.state_, *state_));
    require(!tensor.constant(), "a constant tensor cannot be dispatched");
    require(std::exchange(tensor.state_->lastDispatch, number) != number,
            "a tensor is given twice");
  };
  matchPorts("input", graph.inputs(), inputs, describe, use);
  matchPorts("output", graph.outputs(), outputs, describe, use);
  state_->timeline.post([target, tensors = std::move(tensors), inputCount = inputs.size()] {
    runOnTensors(*target, tensors, inputCount);
  });
}

std::future<HostTensor> Context::readTensor(const Tensor& tensor) const {
  try {
    const std::scoped_lock lock(state_->mutex);
    DeviceTensor* const source = usableTensor(*tensor.state_, *state_);
    require(tensor.readable(), "the tensor is not readable");
    const auto read = [source, descriptor = tensor.state_->descriptor] {
      if (source->failure) throw Error(*source->failure);
      HostTensor values(descriptor);
      attemptOrThrow(ErrorKind::UnknownError, "a read failed",
                     [&] { source->buffer->read(values.bytes()); });
      return values;
    };
    return state_->promise(read, source);
  } catch (const Error&) {
    return rejected<HostTensor>();
  }
}

std::future<void> Context::finish() const {
  try {
    const std::scoped_lock lock(state_->mutex);
    state_->requireNotLost();
    return state_->promise([backend = state_->backend.get()] { backend->finish(); });
  } catch (const Error&) {
    return rejected<void>();
  }
}

HostTensors Context::compute(const Graph& graph, const HostTensors& inputs) const {
  std::unique_lock lock(state_->mutex);
  DeviceGraph* const target = usableGraph(*graph.state_, *state_);
  Backend* const backend = state_->backend.get();
  matchPorts("input", graph.inputs(), inputs, std::mem_fn(&HostTensor::descriptor),
             [](const HostTensor&) {});
  if (const Timeline::Turn turn = state_->timeline.takeTurnIfIdle()) {
    lock.unlock();
    return runOnHostTensors(*backend, *target, graph.inputs(), graph.outputs(), inputs);
  }
  // The task takes copies, since it outlives this call if the context is destroyed meanwhile.
  auto results = state_->promise([=, ports = std::pair(graph.inputs(), graph.outputs())] {
    return runOnHostTensors(*backend, *target, ports.first, ports.second, inputs);
  });
  lock.unlock();
  return results.get();
}

void Context::destroy() const {
  const std::scoped_lock lock(state_->mutex);
  if (!state_->backend) return;
  const std::string why = "the context was destroyed";
  state_->cancel(nullptr, why);
  state_->timeline.abandon();  // Only now, or a dropped task would break its promise first.
  for (Resource* resource : state_->resources) resource->release();
  state_->timeline.post([last = std::move(state_->backend)] {});
  state_->loss.set_value(why);
}

std::shared_future<std::string> Context::lost() const { return state_->lost; }

}  // namespace nnconform::ml
