#pragma once

#include <atomic>
#include <future>
#include <memory>

#include "accelerated/runtime/selection.h"
#include "opset/error.h"
#include "reference/reference.h"

namespace nnconform::ml {

/// What a simulated device has been asked to do, and how it is to misbehave.
struct Probe {
  std::atomic<int> uploads = 0;
  std::atomic<int> downloads = 0;
  std::atomic<int> dispatches = 0;
  std::atomic<int> liveBuffers = 0;
  std::atomic<bool> failsToDispatch = false;
  std::atomic<bool> failsToAllocate = false;
  /// If it is set, each dispatch waits for it.
  std::shared_future<void> gate;
};

/// The reference, under another name and other limits. It refuses what lies outside them, and
/// buffers that are not its own.
class SimulatedBackend final : public Backend {
 public:
  SimulatedBackend(BackendInfo info, std::shared_ptr<Probe> probe)
      : info_(std::move(info)), probe_(std::move(probe)) {}

  const BackendInfo& info() const override { return info_; }

  std::unique_ptr<Executable> compile(const nnconform::Graph& graph) override {
    if (const auto lack = whyUnsupported(info_.limits, graph)) {
      throw Error(ErrorKind::NotSupportedError, *lack);
    }
    return std::make_unique<Program>(*this, graph);
  }

  std::unique_ptr<Buffer> allocate(const Descriptor& descriptor) override {
    if (probe_->failsToAllocate) throw std::bad_alloc();
    return std::make_unique<Memory>(*this, descriptor);
  }

 private:
  struct Memory final : Buffer {
    Memory(SimulatedBackend& backend, const Descriptor& descriptor)
        : owner(backend), values(descriptor) {
      ++owner.probe_->liveBuffers;
    }
    ~Memory() override { --owner.probe_->liveBuffers; }

    void write(std::span<const std::byte> bytes) override {
      ++owner.probe_->uploads;
      std::ranges::copy(bytes, values.bytes().begin());
    }
    void read(std::span<std::byte> bytes) override {
      ++owner.probe_->downloads;
      std::ranges::copy(values.bytes(), bytes.begin());
    }

    SimulatedBackend& owner;
    nnconform::Tensor values;
  };

  struct Program final : Executable {
    Program(SimulatedBackend& backend, nnconform::Graph compiled)
        : owner(backend), graph(std::move(compiled)) {}

    nnconform::Tensor& valuesOf(Buffer* buffer) const {
      auto& memory = dynamic_cast<Memory&>(*buffer);
      if (&memory.owner != &owner) throw std::logic_error("the buffer is another device's");
      return memory.values;
    }

    void dispatch(std::span<Buffer* const> inputs, std::span<Buffer* const> outputs) override {
      Probe& probe = *owner.probe_;
      if (probe.gate.valid()) probe.gate.wait();
      ++probe.dispatches;
      if (probe.failsToDispatch) throw Error(ErrorKind::UnknownError, "the device fell over");
      std::vector<nnconform::Tensor> values;
      for (Buffer* input : inputs) values.push_back(valuesOf(input));
      values = reference::evaluate(graph, values);
      for (std::size_t i = 0; i < outputs.size(); ++i) valuesOf(outputs[i]) = values[i];
    }
    std::vector<Device> devices() const override { return owner.info_.devices; }

    SimulatedBackend& owner;
    nnconform::Graph graph;
  };

  BackendInfo info_;
  std::shared_ptr<Probe> probe_;
};

inline DeviceEntry simulated(const std::string& id, DeviceKind kind,
                             const SupportLimits& limits = allowedLimits(),
                             const std::shared_ptr<Probe>& probe = std::make_shared<Probe>()) {
  const BackendInfo info = {id, "1", "simulated", {{kind, id}}, limits};
  return describeDevice(id, [=] { return std::make_unique<SimulatedBackend>(info, probe); });
}

inline SupportLimits limitsWithout(std::initializer_list<const char*> operators) {
  SupportLimits limits = allowedLimits();
  for (const char* op : operators) limits.operators.erase(op);
  return limits;
}

/// The kind of error that `call` throws, or "none".
template <class Call>
std::string_view errorKindOf(const Call& call) {
  try {
    call();
    return "none";
  } catch (const Error& error) {
    return name(error.kind());
  }
}

}  // namespace nnconform::ml
