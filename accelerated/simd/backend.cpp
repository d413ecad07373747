#include "accelerated/simd/backend.h"

#include <algorithm>
#include <cstring>

#include "accelerated/compiler/compile.h"
#include "accelerated/simd/operation.h"
#include "accelerated/simd/tail.h"
#include "accelerated/simd/workers.h"
#include "opset/require.h"

namespace nnconform::simd {
namespace {

using compiler::Storage;

class HostBuffer final : public Buffer {
 public:
  explicit HostBuffer(Index bytes) : memory(bytes) {}

  void write(std::span<const std::byte> bytes) override {
    std::memcpy(memory.data(), bytes.data(), bytes.size());
  }
  void read(std::span<std::byte> bytes) override {
    std::memcpy(bytes.data(), memory.data(), bytes.size());
  }

  Memory memory;
};

class CompiledGraph final : public Executable {
 public:
  CompiledGraph(const Graph& graph, const Kernels& kernels, Workers& workers,
                std::vector<Memory>& scratch, Device device)
      : workers_(workers),
        scratch_(scratch),
        device_(std::move(device)),
        inputs_(graph.inputs.size()),
        outputs_(graph.outputs.size()) {
    const compiler::Program program = compiler::compile(
        graph, {.prefersChannelsLast = std::bind_front(prefersChannelsLast, std::cref(kernels))});
    placeStorages(program);

    const DefaultFloatMode mode;
    Planner planner(kernels, workers.count(), program.storages, addresses_);
    for (const Step& step : program.setup) run(*planStep(planner, step));
    planner.forgetPacked();

    // A storage goes as soon as no step needs it, or all that do have packed copies of it.
    Ints uses(owners_.size());
    for (const Step& step : program.steps) {
      step.forEachView([&](const View& view) { ++uses[view.storage]; });
    }
    const auto releaseIfSpare = [&](std::size_t id) {
      if (uses[id] == planner.packedReads(id)) owners_[id].reset();
    };
    for (std::size_t id = 0; id < uses.size(); ++id) releaseIfSpare(id);
    for (const Step& step : program.steps) {
      operations_.push_back(planStep(planner, step));
      step.forEachRead([&](const View& view) { releaseIfSpare(view.storage); });
    }
  }

  void dispatch(std::span<Buffer* const> inputs, std::span<Buffer* const> outputs) override {
    bind(inputs_, inputs);
    bind(outputs_, outputs);
    const DefaultFloatMode mode;
    for (const auto& operation : operations_) run(*operation);
  }

  std::vector<Device> devices() const override { return {device_}; }

 private:
  void placeStorages(const compiler::Program& program) {
    std::vector<std::shared_ptr<Memory>> slots;
    for (const Index bytes : program.slotBytes) slots.push_back(std::make_shared<Memory>(bytes));
    addresses_.resize(program.storages.size());
    owners_.resize(program.storages.size());
    for (std::size_t id = 0; id < addresses_.size(); ++id) {
      const Storage& storage = program.storages[id];
      if (storage.kind == Storage::kInput) {
        inputs_[storage.place] = id;
      } else if (storage.kind == Storage::kOutput) {
        outputs_[storage.place] = id;
      } else if (storage.kind == Storage::kConstant) {
        addresses_[id] = const_cast<std::byte*>(storage.data->bytes().data());
        owners_[id] = storage.data;
      } else if (storage.kind != Storage::kUnused) {
        const auto memory = storage.kind == Storage::kTemporary
                                ? slots[storage.place]
                                : std::make_shared<Memory>(storage.byteLength);
        addresses_[id] = memory->data();
        owners_[id] = memory;
      }
    }
  }

  /// Also makes each thread's scratch memory large enough for it.
  Planned planStep(Planner& planner, const Step& step) {
    Planned operation = std::visit(
        [&](const auto& primitive) { return plan(planner, step, primitive); }, step.primitive);
    const Index bytes = Tail::kRegisterBytes + operation->scratchBytes;
    for (Memory& memory : scratch_) {
      if (memory.size() < bytes) memory = Memory(bytes);
    }
    return operation;
  }

  void bind(const std::vector<std::size_t>& ports, std::span<Buffer* const> buffers) {
    for (std::size_t i = 0; i < ports.size(); ++i) {
      addresses_[ports[i]] = static_cast<HostBuffer*>(buffers[i])->memory.data();
    }
  }

  void run(const Operation& planned) {
    const auto contextOf = [&](int thread) {
      std::byte* memory = scratch_[thread].data();
      return Context{addresses_.data(), memory, memory + Tail::kRegisterBytes};
    };
    const Operation& operation = planned.select(contextOf(0));
    workers_.run(operation.tasks,
                 [&](Index task, int thread) { operation.run(contextOf(thread), task); });
    operation.conclude(contextOf(0));
  }

  Workers& workers_;
  std::vector<Memory>& scratch_;
  Device device_;
  std::vector<std::size_t> inputs_;  ///< The storage of each.
  std::vector<std::size_t> outputs_;
  std::vector<std::byte*> addresses_;                ///< By storage.
  std::vector<std::shared_ptr<const void>> owners_;  ///< Of the memory at each address.
  std::vector<Planned> operations_;
};

class SimdBackend final : public Backend {
 public:
  SimdBackend(const Kernels& kernels, int threads, std::string name)
      : kernels_(kernels),
        workers_(threads),
        scratch_(workers_.count()),
        info_{std::move(name),
              NNCONFORM_VERSION,
              "nnconform",
              {{DeviceKind::Cpu, "Highway " + kernels.name}}} {}

  const BackendInfo& info() const override { return info_; }

  std::unique_ptr<Executable> compile(const Graph& graph) override {
    try {
      return std::make_unique<CompiledGraph>(graph, kernels_, workers_, scratch_,
                                             info_.devices.front());
    } catch (const std::bad_alloc&) {
      fail(ErrorKind::OperationError, "there is not enough memory to compile the graph");
    }
  }

  std::unique_ptr<Buffer> allocate(const Descriptor& descriptor) override {
    try {
      return std::make_unique<HostBuffer>(descriptor.byteLength());
    } catch (const std::bad_alloc&) {
      fail(ErrorKind::UnknownError, "there is not enough memory for {}", toString(descriptor));
    }
  }

 private:
  const Kernels& kernels_;
  Workers workers_;
  std::vector<Memory> scratch_;  ///< By thread. Graphs share it, because they run one at a time.
  BackendInfo info_;
};

}  // namespace
}  // namespace nnconform::simd

namespace nnconform {

std::vector<std::string> simdTargets() {
  std::vector<std::string> names;
  for (const simd::Kernels& kernels : simd::availableKernels()) names.push_back(kernels.name);
  return names;
}

std::unique_ptr<Backend> makeSimdBackend(int threads, std::string_view target) {
  const std::vector<simd::Kernels>& all = simd::availableKernels();
  if (target.empty()) return std::make_unique<simd::SimdBackend>(all.front(), threads, "simd");
  const auto found = std::ranges::find(all, target, &simd::Kernels::name);
  if (found == all.end()) {
    fail(ErrorKind::NotSupportedError, "there is no SIMD target '{}' here; this processor has {}",
         target, fmt::join(simdTargets(), ", "));
  }
  return std::make_unique<simd::SimdBackend>(*found, threads, "simd:" + found->name);
}

}  // namespace nnconform
