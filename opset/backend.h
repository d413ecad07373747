#pragma once

// What every implementation of WebNN offers the testbed, ours and vendors' alike.

#include <array>
#include <cstddef>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "opset/graph.h"
#include "opset/limits.h"

namespace nnconform {

enum class DeviceKind : std::uint8_t { Cpu, Gpu, Npu };
inline constexpr std::array<std::string_view, 3> kDeviceKindNames = {"cpu", "gpu", "npu"};

constexpr std::string_view name(DeviceKind kind) {
  return kDeviceKindNames.at(static_cast<std::size_t>(kind));
}

struct Device {
  DeviceKind kind = DeviceKind::Cpu;
  std::string name;

  friend bool operator==(const Device&, const Device&) = default;
};

struct BackendInfo {
  std::string name;
  std::string version;
  std::string engine;  ///< The code that computes. Backends that share one are not independent.
  std::vector<Device> devices;
  SupportLimits limits = allowedLimits();
  /// Whether it is a whole implementation of WebNN's builder, and so is tested with invalid graphs.
  bool validates = true;
};

/// A tensor on a backend's device. It starts as zeros, and is released by its destructor.
class Buffer {
 public:
  virtual ~Buffer() = default;

  /// Copies the whole tensor in, row-major, before it returns.
  virtual void write(std::span<const std::byte> bytes) = 0;
  /// Waits for earlier work, and copies the whole tensor out.
  virtual void read(std::span<std::byte> bytes) = 0;
};

/// A compiled graph.
class Executable {
 public:
  virtual ~Executable() = default;

  /// Runs the graph, or queues it. The buffers are distinct, come from the same backend, and match
  /// the graph's inputs and outputs in order.
  virtual void dispatch(std::span<Buffer* const> inputs, std::span<Buffer* const> outputs) = 0;
  /// Where the graph really runs.
  virtual std::vector<Device> devices() const = 0;
};

/// Calls on a backend and its objects come from one thread at a time, and take effect in order.
/// A backend outlives its objects. Failures are thrown as `Error`.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual const BackendInfo& info() const = 0;
  /// Makes the builder calls of a case file's "graph", which may be invalid, and gives the
  /// descriptors of its outputs by name. The default is `GraphBuilder`, our backends' front end.
  virtual std::map<std::string, Descriptor> validate(std::string_view graphJson);
  /// The result does not refer to `graph`.
  virtual std::unique_ptr<Executable> compile(const Graph& graph) = 0;
  virtual std::unique_ptr<Buffer> allocate(const Descriptor& descriptor) = 0;
  /// Waits for queued work.
  virtual void finish() {}
};

/// The byte that outputs hold before a dispatch. Repeated, it is an unlikely value of any type.
inline constexpr std::byte kUnwrittenByte{0x5a};

/// A buffer for each of a graph's inputs, or for each of its outputs.
class PortBuffers {
 public:
  PortBuffers(Backend& backend, const Graph& graph, const std::vector<Port>& ports);

  std::span<Buffer* const> all() const { return pointers_; }
  void write(std::span<const Tensor> tensors) const;
  void fill(std::byte marker = kUnwrittenByte) const;
  std::vector<Tensor> read() const;

 private:
  std::vector<Descriptor> descriptors_;
  std::vector<std::unique_ptr<Buffer>> owned_;
  std::vector<Buffer*> pointers_;
};

/// A graph compiled on a backend, with a buffer for each of its inputs and outputs.
class BoundGraph {
 public:
  BoundGraph(Backend& backend, const Graph& graph)
      : BoundGraph(backend, graph, backend.compile(graph)) {}
  BoundGraph(Backend& backend, const Graph& graph, std::unique_ptr<Executable> executable);

  /// Runs the graph once, on outputs that are filled with `kUnwrittenByte`.
  std::vector<Tensor> compute(std::span<const Tensor> inputs);

  void writeInputs(std::span<const Tensor> inputs) { inputs_.write(inputs); }
  /// Sets every byte of every output, so that an element that is never written shows.
  void fillOutputs(std::byte marker) { outputs_.fill(marker); }
  void dispatch() { executable_->dispatch(inputs_.all(), outputs_.all()); }
  std::vector<Tensor> readOutputs() { return outputs_.read(); }
  std::vector<Device> devices() const { return executable_->devices(); }

 private:
  std::unique_ptr<Executable> executable_;
  PortBuffers inputs_;
  PortBuffers outputs_;
};

/// Compiles a graph and runs it once.
std::vector<Tensor> compute(Backend& backend, const Graph& graph, std::span<const Tensor> inputs);

}  // namespace nnconform
