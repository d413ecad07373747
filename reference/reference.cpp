#include "reference/reference.h"

#include <oneapi/tbb/task_arena.h>

#include "opset/require.h"
#include "reference/interpreter.h"

namespace nnconform {
namespace reference {
namespace {

class TensorBuffer final : public Buffer {
 public:
  explicit TensorBuffer(const Descriptor& descriptor) : tensor(descriptor) {}

  void write(std::span<const std::byte> bytes) override {
    requireLength(bytes.size());
    std::ranges::copy(bytes, tensor.bytes().begin());
  }
  void read(std::span<std::byte> bytes) override {
    requireLength(bytes.size());
    std::ranges::copy(tensor.bytes(), bytes.begin());
  }

  Tensor tensor;

 private:
  void requireLength(std::size_t length) const {
    require(length == tensor.bytes().size(), "the tensor has {} bytes, not {}",
            tensor.bytes().size(), length);
  }
};

const Device kProcessor = {DeviceKind::Cpu, "host processor"};

class InterpretedGraph final : public Executable {
 public:
  InterpretedGraph(const Graph& graph, tbb::task_arena& arena)
      : graph_(*unrolled(graph)), arena_(arena) {}

  void dispatch(std::span<Buffer* const> inputs, std::span<Buffer* const> outputs) override {
    arena_.execute([&] { interpret(graph_, tensorsOf(inputs), tensorsOf(outputs), evaluateNode); });
  }
  std::vector<Device> devices() const override { return {kProcessor}; }

 private:
  static std::vector<Tensor*> tensorsOf(std::span<Buffer* const> buffers) {
    std::vector<Tensor*> tensors;
    for (Buffer* buffer : buffers) tensors.push_back(&static_cast<TensorBuffer*>(buffer)->tensor);
    return tensors;
  }

  Graph graph_;
  tbb::task_arena& arena_;
};

class ReferenceBackend final : public Backend {
 public:
  explicit ReferenceBackend(int threads)
      : arena_(threads > 0 ? threads : tbb::task_arena::automatic) {}

  const BackendInfo& info() const override { return info_; }
  std::unique_ptr<Executable> compile(const Graph& graph) override {
    return std::make_unique<InterpretedGraph>(graph, arena_);
  }
  std::unique_ptr<Buffer> allocate(const Descriptor& descriptor) override {
    return std::make_unique<TensorBuffer>(descriptor);
  }

 private:
  BackendInfo info_ = {"reference", NNCONFORM_VERSION, "nnconform reference", {kProcessor}};
  tbb::task_arena arena_;
};

}  // namespace

std::vector<Tensor> evaluate(const Graph& graph, std::span<const Tensor> inputs) {
  return interpret(graph, inputs, evaluateNode);
}

}  // namespace reference

std::unique_ptr<Backend> makeReferenceBackend(int threads) {
  return std::make_unique<reference::ReferenceBackend>(threads);
}

}  // namespace nnconform
