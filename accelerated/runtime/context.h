#pragma once

// WebNN's MLContext, MLGraph and MLTensor for C++. docs/host-api.md is the manual.
//
// Each is a handle: copies refer to the same object, which lives while any of them does. Any thread
// may use them. Errors are thrown as `Error`, with the specification's kinds.

#include <filesystem>
#include <future>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "accelerated/runtime/placement.h"
#include "accelerated/runtime/selection.h"
#include "opset/error.h"
#include "opset/onnx/model.h"

namespace nnconform::ml {

struct ContextState;
struct GraphState;
struct TensorState;

/// Values in host memory.
using HostTensor = nnconform::Tensor;
using HostTensors = std::map<std::string, HostTensor>;

struct TensorDescriptor {
  DataType dataType = DataType::Float32;
  Shape shape;
  // These govern only the host's access, not `dispatch`.
  bool readable = false;
  bool writable = false;
};

/// A tensor on a context's device.
class Tensor {
 public:
  DataType dataType() const;
  const Shape& shape() const;
  bool readable() const;
  bool writable() const;
  bool constant() const;

  /// Pending reads fail at once. The memory goes after the work that is already queued.
  void destroy() const;

 private:
  friend class Context;
  friend class GraphBuilder;
  explicit Tensor(std::shared_ptr<TensorState> state) : state_(std::move(state)) {}

  std::shared_ptr<TensorState> state_;
};

using NamedTensors = std::vector<std::pair<std::string, Tensor>>;
using NamedDescriptors = std::vector<std::pair<std::string, Descriptor>>;

/// A graph that is compiled for a context.
class Graph {
 public:
  const NamedDescriptors& inputs() const;
  const NamedDescriptors& outputs() const;
  /// Where it really runs.
  const std::vector<Device>& devices() const;
  /// The operators that the context's device lacks, and what runs in their place.
  const std::vector<Substitution>& substitutions() const;

  /// Dispatches that are already queued still finish.
  void destroy() const;

 private:
  friend class Context;
  explicit Graph(std::shared_ptr<GraphState> state) : state_(std::move(state)) {}

  std::shared_ptr<GraphState> state_;
};

enum class Support : std::uint8_t { Optimized, Fallback, Unsupported };

/// Puts all work on one timeline, first in, first out. Arguments are checked at the call.
class Context {
 public:
  /// Chooses among `listDevices()`. Throws `NotSupportedError` if none fits.
  explicit Context(const ContextOptions& options = {});
  explicit Context(Selection selection);

  /// What was chosen, and why.
  const Selection& selection() const;
  /// The chosen device, and then any CPU behind it.
  std::vector<Device> devices() const;
  /// What the chosen device runs as it is.
  const SupportLimits& opSupportLimits() const;
  /// `Optimized` if a device that was asked for has it all, and `Fallback` if it takes the CPU.
  Support querySupport(const SupportQuery& query) const;

  /// Waits for its turn on the timeline. A graph may be compiled for any number of contexts.
  Graph compile(const nnconform::Graph& graph) const;
  /// Reads an ONNX file and compiles it.
  Graph loadModel(const std::filesystem::path& file, const ImportOptions& options = {}) const;

  /// Returns at once. The tensor starts as zeros. If there is no memory for it, reading it fails.
  Tensor createTensor(const TensorDescriptor& descriptor) const;
  /// For `GraphBuilder::constant`.
  Tensor createConstantTensor(const Descriptor& descriptor, std::span<const std::byte> bytes) const;
  /// Makes a tensor of a buffer that the device's backend can wrap, and waits for that.
  Tensor importTensor(const TensorDescriptor& descriptor,
                      const std::function<std::unique_ptr<Buffer>(Backend&)>& wrap) const;

  /// Copies the whole tensor's bytes before it returns.
  void writeTensor(const Tensor& tensor, std::span<const std::byte> bytes) const;
  /// Returns at once. If the run fails, so does reading any tensor that depends on it.
  void dispatch(const Graph& graph, const NamedTensors& inputs, const NamedTensors& outputs) const;
  /// The values at this point of the timeline. Every error comes through the future.
  std::future<HostTensor> readTensor(const Tensor& tensor) const;
  /// Ready when the device has done all the work so far.
  std::future<void> finish() const;

  /// Uploads, runs and downloads, and waits for all three.
  HostTensors compute(const Graph& graph, const HostTensors& inputs) const;

  /// Loses the context: queued work is dropped, pending futures fail, and its graphs and tensors
  /// are destroyed.
  void destroy() const;
  /// Gives the reason, once the context is lost.
  std::shared_future<std::string> lost() const;

 private:
  friend class GraphBuilder;

  Tensor emptyTensor(const TensorDescriptor& descriptor) const;

  std::shared_ptr<ContextState> state_;
};

}  // namespace nnconform::ml
