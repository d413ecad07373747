#include "harness/adapters/onnxruntime/backend.h"

#include <algorithm>
#include <cstdlib>

#include "harness/adapters/onnxruntime/library.h"
#include "opset/onnx/element_type.h"

namespace nnconform {
namespace onnxruntime {
namespace {

const Device kCpuProvider = {DeviceKind::Cpu, "CPUExecutionProvider"};

/// Where the CPU provider has fewer kernels than WebNN has data types. It runs any float16
/// operator, if need be in float32.
SupportLimits cpuProviderLimits() {
  SupportLimits limits = allowedLimits();
  const auto limit = [&](std::initializer_list<const char*> operators, DataTypeSet integers) {
    for (const char* op : operators) {
      for (auto& [operand, tensor] : limits.operators.at(op)) {
        // Only a condition and an arg's index have no float type, and they are not limited.
        DataTypeSet& types = tensor.dataTypes;
        if (types.contains(DataType::Float32)) types = types & (kFloats | integers);
      }
    }
  };
  limit({"argMax", "argMin", "reduceMax", "reduceMin"},
        {DataType::Int64, DataType::Int32, DataType::Int8, DataType::Uint8});
  limit({"cumulativeSum", "reduceL1", "reduceProduct", "reduceSum", "reduceSumSquare"},
        {DataType::Int64, DataType::Int32});
  limit({"triangular"}, {DataType::Int64});
  limit({"where"}, {DataType::Int64, DataType::Int32, DataType::Uint8});
  return limits;
}

class TensorBuffer final : public Buffer {
 public:
  TensorBuffer(const Library& library, const Descriptor& descriptor)
      : type_(descriptor.dataType),
        tensor_(library.createTensor(descriptor)),
        data_(library.tensorData(tensor_)) {
    std::fill_n(data_, onnx::packedLength(descriptor), std::byte{});
  }

  void write(std::span<const std::byte> bytes) override { onnx::pack(type_, bytes, data_); }
  void read(std::span<std::byte> bytes) override { onnx::unpack(type_, data_, bytes); }
  void* tensor() const { return tensor_.get(); }

 private:
  DataType type_;
  Handle tensor_;
  std::byte* data_;
};

/// A session's inputs or outputs, as the two arrays that a run takes.
class Bindings {
 public:
  explicit Bindings(std::vector<std::string> names)
      : names_(std::move(names)), tensors_(names_.size()) {
    for (const std::string& name : names_) pointers_.push_back(name.c_str());
  }

  std::span<const char* const> names() const { return pointers_; }

  std::span<void*> bind(std::span<Buffer* const> buffers) {
    std::ranges::transform(buffers, tensors_.begin(), [](Buffer* buffer) {
      return static_cast<TensorBuffer*>(buffer)->tensor();
    });
    return tensors_;
  }

 private:
  std::vector<std::string> names_;
  std::vector<const char*> pointers_;
  std::vector<void*> tensors_;
};

class Session final : public Executable {
 public:
  Session(const Library& library, ExportedModel model, int threads)
      : library_(library),
        session_(library.createSession(model.bytes, threads)),
        inputs_(std::move(model.inputs)),
        outputs_(std::move(model.outputs)) {}

  void dispatch(std::span<Buffer* const> inputs, std::span<Buffer* const> outputs) override {
    library_.run(session_, inputs_.names(), inputs_.bind(inputs), outputs_.names(),
                 outputs_.bind(outputs));
  }
  std::vector<Device> devices() const override { return {kCpuProvider}; }

 private:
  const Library& library_;
  Handle session_;
  Bindings inputs_;
  Bindings outputs_;
};

class CpuProvider final : public OnnxRuntimeBackend {
 public:
  CpuProvider(const Library& library, int threads)
      : library_(library), threads_(threads), info_{"onnxruntime",       library.version(),
                                                    "onnxruntime",       {kCpuProvider},
                                                    cpuProviderLimits(), /*validates=*/false} {}

  const BackendInfo& info() const override { return info_; }
  std::unique_ptr<Executable> compile(const Graph& graph) override {
    return compileModel(exportOnnx(graph));
  }
  std::unique_ptr<Executable> compileModel(ExportedModel model) override {
    return std::make_unique<Session>(library_, std::move(model), threads_);
  }
  std::unique_ptr<Buffer> allocate(const Descriptor& descriptor) override {
    return std::make_unique<TensorBuffer>(library_, descriptor);
  }

 private:
  const Library& library_;
  int threads_;
  BackendInfo info_;
};

}  // namespace
}  // namespace onnxruntime

std::unique_ptr<OnnxRuntimeBackend> makeOnnxRuntimeBackend(int threads, std::string library) {
  if (library.empty()) {
    const char* const given = std::getenv("NNCONFORM_ONNXRUNTIME");
    library = given != nullptr && *given != '\0' ? given : "libonnxruntime.so.1";
  }
  return std::make_unique<onnxruntime::CpuProvider>(onnxruntime::Library::load(library), threads);
}

}  // namespace nnconform
