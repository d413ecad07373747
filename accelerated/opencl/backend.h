#pragma once

// The backend that runs graphs on an OpenCL 1.2 device.

#include <cstdint>
#include <filesystem>
#include <limits>
#include <memory>
#include <optional>
#include <vector>

#include "opset/backend.h"

namespace nnconform {

/// How kernels divide their work. Each shape is correct on any device.
enum class KernelShape : std::uint8_t {
  Cpu,  ///< A work-item takes a long stretch, in vectors and register tiles.
  Gpu,  ///< Neighbouring work-items take neighbouring elements, and share local memory.
  /// As `Gpu`, but a specialized kernel moves aligned vectors, keeps a reduction's line in
  /// registers, and lets a product's blocks span images. It is no default, since it has not run on
  /// a GPU.
  GpuVector,
};

/// Which steps get a kernel that is compiled for their expression, data types and layout. The rest
/// share a few generic kernels, which are slower but cost no further compilation.
enum class Specialization : std::uint8_t {
  Never,
  ForOneDispatch,     ///< Those that a single run would repay.
  ForManyDispatches,  ///< Those that take longer than a launch.
  Always,
};

/// How the GPU shape multiplies float16 matrices. The accumulators are always float32.
enum class MatrixUnits : std::uint8_t {
  Off,       ///< As float32 matrices.
  Emulated,  ///< By the tiling for matrix units, in portable code. It is slow, and serves tests.
  Ptx,       ///< On NVIDIA's tensor cores, from compute capability 8.0.
};

struct OpenClOptions {
  /// An index into `openClDevices()`. The default is the first GPU, or else the first device.
  std::optional<int> device;
  /// The default suits the device.
  std::optional<KernelShape> shape;
  /// They are off by default, since `Ptx` has not run on a GPU.
  MatrixUnits matrixUnits = MatrixUnits::Off;
  Specialization specialization = Specialization::ForManyDispatches;
  /// The most cores of a CPU device to use, or 0 for all.
  int threads = 0;
  /// A limit on the size of one buffer, which applies where it is below the device's own.
  std::int64_t maxBufferBytes = std::numeric_limits<std::int64_t>::max();
  /// Where compiled programs are kept. If it is empty, they are not.
  std::filesystem::path cacheFolder;

  /// The defaults, with a cache in the user's cache folder, and with what NNCONFORM_OPENCL_SHAPE,
  /// NNCONFORM_OPENCL_MATRIX, NNCONFORM_OPENCL_SPECIALIZE and NNCONFORM_OPENCL_CACHE say.
  static OpenClOptions fromEnvironment(Specialization usual = Specialization::ForManyDispatches);
};

/// The devices of every installed driver. With no driver there are none.
std::vector<Device> openClDevices();

/// Throws `NotSupportedError`, which says what to do, if the device is missing or unfit.
std::unique_ptr<Backend> makeOpenClBackend(
    const OpenClOptions& options = OpenClOptions::fromEnvironment());

}  // namespace nnconform
