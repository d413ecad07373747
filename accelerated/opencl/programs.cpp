#include "accelerated/opencl/programs.h"

#include <cstdlib>
#include <utility>
#include <vector>

#include "accelerated/opencl/devices.h"
#include "accelerated/opencl/sources.h"
#include "opset/require.h"

namespace nnconform::opencl {

Programs::Programs(const cl::CommandQueue& queue, const std::filesystem::path& cacheFolder)
    : context_(queue.getInfo<CL_QUEUE_CONTEXT>()),
      device_(queue.getInfo<CL_QUEUE_DEVICE>()),
      // Some drivers print a count of warnings on the user's terminal.
      options_("-cl-std=CL1.2 -w") {
  if ((device_.getInfo<CL_DEVICE_SINGLE_FP_CONFIG>() & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0) {
    options_ += " -cl-fp32-correctly-rounded-divide-sqrt -DROUNDS_DIVISION=1";
  }
  if (isNvidiaDevice(device_)) options_ += " -DNVIDIA_DRIVER=1";
  if (!cacheFolder.empty()) binaries_.emplace(cacheFolder);
}

cl::Kernel Programs::kernelFor(const Launch& launch) {
  const auto found = kernels_.find(launch.definitions);
  if (found != kernels_.end()) return found->second;
  return kernels_[launch.definitions] = build(sourceOf(launch));
}

std::optional<std::string> Programs::findRejection(const Launch& launch) {
  cl::Kernel kernel;
  try {
    kernel = kernelFor(launch);
  } catch (const Error& buildError) {
    // Every other kernel is standard OpenCL C, whose failure to build no fallback would avoid.
    if (launch.kernel != Kernel::ProductMatrix) throw;
    return buildError.what();
  }
  // A kernel's registers can put its limit below the device's.
  const std::size_t maxGroupSize = kernel.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(device_);
  if (std::cmp_less_equal(launch.groupSize, maxGroupSize)) return std::nullopt;
  return fmt::format("the kernel {} needs work-groups of {}, and CL_KERNEL_WORK_GROUP_SIZE is {}",
                     kernel.getInfo<CL_KERNEL_FUNCTION_NAME>(), launch.groupSize, maxGroupSize);
}

cl::Kernel Programs::compile(const cl::Program& program) const {
  program.build(device_, options_.c_str());
  std::vector<cl::Kernel> kernels;
  cl::Program(program).createKernels(&kernels);
  return kernels.at(0);
}

cl::Kernel Programs::build(const std::string& source) const {
  const char* poclOptions = std::getenv("POCL_EXTRA_BUILD_FLAGS");
  const std::string key = fmt::format("{}\n{} {}\n{}", driverOf(device_), options_,
                                      poclOptions != nullptr ? poclOptions : "", source);
  if (const auto binary = binaries_ ? binaries_->find(key) : std::nullopt) {
    try {
      return compile(cl::Program(context_, {device_}, {{binary->begin(), binary->end()}}));
    } catch (const cl::Error&) {  // NOLINT(bugprone-empty-catch)
      // A driver may refuse a binary of its own after an update, and then the source will do.
    }
  }

  const cl::Program program(context_, source);
  cl::Kernel kernel;
  try {
    kernel = compile(program);
  } catch (const cl::BuildError& failure) {
    fail(ErrorKind::OperationError, "{}. Its log:\n{}", describe(failure),
         program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device_));
  }
  if (binaries_) {
    // Of the context's devices, only ours has a binary.
    for (const auto& binary : program.getInfo<CL_PROGRAM_BINARIES>()) {
      if (!binary.empty()) binaries_->store(key, std::string(binary.begin(), binary.end()));
    }
  }
  return kernel;
}

}  // namespace nnconform::opencl
