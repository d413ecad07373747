#include "accelerated/opencl/backend.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "accelerated/opencl/buffer.h"
#include "accelerated/opencl/devices.h"
#include "accelerated/opencl/executable.h"
#include "accelerated/opencl/interop.h"
#include "opset/builder.h"
#include "opset/require.h"

namespace nnconform {
namespace opencl {
namespace {

class DeviceBackend : public Backend {
 public:
  DeviceBackend(cl::CommandQueue queue, const OpenClOptions& options)
      : queue_(std::move(queue)),
        context_(queue_.getInfo<CL_QUEUE_CONTEXT>()),
        tuning_(tuningFor(queue_.getInfo<CL_QUEUE_DEVICE>(), options)),
        info_(infoFor(queue_.getInfo<CL_QUEUE_DEVICE>(), tuning_)),
        programs_(queue_, options.cacheFolder) {
    if (tuning_.matrixUnits != MatrixUnits::Off) probeMatrixUnits();
  }

  /// A driver's threads must be idle before the process exits. A failure has no one left to tell.
  ~DeviceBackend() override { clFinish(queue_()); }

  static DeviceBackend& from(Backend& backend) {
    auto* ours = dynamic_cast<DeviceBackend*>(&backend);
    if (ours == nullptr) fail(ErrorKind::TypeError, "{} is not OpenCL", backend.info().name);
    return *ours;
  }

  const BackendInfo& info() const override { return info_; }
  const cl::CommandQueue& queue() const { return queue_; }

  std::unique_ptr<Executable> compile(const Graph& graph) override {
    return checked(ErrorKind::OperationError, [&] {
      return std::make_unique<DeviceExecutable>(
          queue_, info_.devices.front(), programs_,
          scheduleWithFallback(graph, tuning_,
                               std::bind_front(&Programs::findRejection, &programs_)));
    });
  }

  std::unique_ptr<Buffer> allocate(const Descriptor& descriptor) override {
    const std::int64_t size = descriptor.byteLength();
    if (size > info_.limits.maxTensorByteLength) {
      fail(ErrorKind::UnknownError, "{} takes {} bytes, and the device allows {}",
           toString(descriptor), size, info_.limits.maxTensorByteLength);
    }
    return checked(ErrorKind::UnknownError, [&] {
      const cl::Buffer memory(context_, CL_MEM_READ_WRITE, size);
      queue_.enqueueFillBuffer(memory, cl_uchar{0}, 0, size);
      return std::make_unique<DeviceBuffer>(queue_, memory, size);
    });
  }

  std::unique_ptr<Buffer> wrap(const cl::Buffer& memory, const Descriptor& descriptor) const {
    nnconform::validate(descriptor);
    const auto size = static_cast<std::size_t>(descriptor.byteLength());
    require(memory.getInfo<CL_MEM_TYPE>() == CL_MEM_OBJECT_BUFFER, "an image is not a buffer");
    require(memory.getInfo<CL_MEM_CONTEXT>() == context_, "the buffer is of another context");
    require((memory.getInfo<CL_MEM_FLAGS>() & (CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY)) == 0,
            "kernels must be able to both read and write the buffer");
    require(memory.getInfo<CL_MEM_SIZE>() >= size, "{} takes {} bytes, and the buffer has {}",
            toString(descriptor), size, memory.getInfo<CL_MEM_SIZE>());
    return std::make_unique<DeviceBuffer>(queue_, memory, size);
  }

  void finish() override {
    checked(ErrorKind::UnknownError, [&] { queue_.finish(); });
  }

 private:
  /// Builds the kernel of a large float16 product. If the driver rejects it, turns matrix units
  /// off.
  void probeMatrixUnits() {
    GraphBuilder builder;
    const Operand matrix = builder.input("matrix", {DataType::Float16, {4096, 4096}});
    const Graph graph = builder.build({{"product", apply("matmul", {matrix, matrix})}});
    const Tuning tuning = {.units = tuning_.units,
                           .group = tuning_.group,
                           .specialization = Specialization::Always,
                           .matrixUnits = tuning_.matrixUnits};
    if (const auto reason = programs_.findRejection(schedule(graph, tuning).steps.front())) {
      tuning_.matrixUnits = MatrixUnits::Off;
      // The rest of a build error is the compiler's log, of which the first line is kept.
      const std::size_t end = reason->find('\n', reason->find('\n') + 1);
      std::string summary = reason->substr(0, end);
      std::ranges::replace(summary, '\n', ' ');
      info_.limits.notes.push_back(
          "matrix units are off, and float16 products use the portable kernel: " + summary);
    } else {
      info_.limits.notes.push_back(
          fmt::format("large float16 products and convolutions use {} matrix units",
                      tuning_.matrixUnits == MatrixUnits::Ptx ? "the device's" : "emulated"));
    }
  }

  cl::CommandQueue queue_;
  cl::Context context_;
  Tuning tuning_;
  BackendInfo info_;
  Programs programs_;
};

}  // namespace
}  // namespace opencl

std::unique_ptr<Backend> makeOpenClBackend(const OpenClOptions& options) {
  return opencl::checked(ErrorKind::NotSupportedError, [&] {
    const cl::Device device = opencl::chooseDevice(options);
    return std::make_unique<opencl::DeviceBackend>(cl::CommandQueue(cl::Context(device), device),
                                                   options);
  });
}

std::unique_ptr<Backend> wrapOpenClQueue(cl_command_queue queue, const OpenClOptions& options) {
  return opencl::checked(ErrorKind::TypeError, [&] {
    const cl::CommandQueue retained(queue, true);
    require((retained.getInfo<CL_QUEUE_PROPERTIES>() & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0,
            "the OpenCL queue must run its commands in order");
    return std::make_unique<opencl::DeviceBackend>(retained, options);
  });
}

std::unique_ptr<Buffer> wrapOpenClBuffer(Backend& backend, cl_mem memory,
                                         const Descriptor& descriptor) {
  return opencl::checked(ErrorKind::TypeError, [&] {
    return opencl::DeviceBackend::from(backend).wrap(cl::Buffer(memory, true), descriptor);
  });
}

cl_command_queue openClQueueOf(Backend& backend) {
  return opencl::DeviceBackend::from(backend).queue()();
}

cl_mem openClMemoryOf(Buffer& buffer) { return opencl::DeviceBuffer::from(buffer).memory()(); }

}  // namespace nnconform
