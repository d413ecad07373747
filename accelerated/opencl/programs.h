#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "accelerated/opencl/api.h"
#include "accelerated/opencl/binary_cache.h"
#include "accelerated/opencl/planning/launch.h"

namespace nnconform::opencl {

/// Compiles each program once, for the device of one queue.
class Programs {
 public:
  Programs(const cl::CommandQueue& queue, const std::filesystem::path& cacheFolder);

  /// Launches share a kernel, so each must set all its arguments.
  cl::Kernel kernelFor(const Launch& launch);

  /// Builds the launch's kernel, and gives the reason if the device cannot run it.
  std::optional<std::string> findRejection(const Launch& launch);

  /// The only kernel in `source`. If it does not compile, the `OperationError` has the log.
  cl::Kernel build(const std::string& source) const;

 private:
  cl::Kernel compile(const cl::Program& program) const;

  cl::Context context_;
  cl::Device device_;
  std::string options_;
  std::optional<BinaryCache> binaries_;
  std::unordered_map<std::string, cl::Kernel> kernels_;
};

}  // namespace nnconform::opencl
