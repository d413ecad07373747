#pragma once

#include <cstdint>
#include <limits>

#include "accelerated/opencl/backend.h"

namespace nnconform::opencl {

/// What planning needs to know of a device.
struct Tuning {
  static constexpr std::int64_t kSmallGroup = 64;

  std::int64_t units = 1;  ///< Cores, or a GPU's multiprocessors.
  std::int64_t lanes = 1;  ///< The floats in a vector register: 4, 8 or 16, or 1 in the GPU shape.
  std::int64_t group = 1;  ///< The items in a work-group: 64 or 256, or 1 in the CPU shape.
  Specialization specialization = Specialization::Never;
  std::int64_t maxBufferBytes = std::numeric_limits<std::int64_t>::max();
  bool hasGpuVectors = false;  ///< Whether the shape is `KernelShape::GpuVector`.
  MatrixUnits matrixUnits = MatrixUnits::Off;

  bool isGpu() const { return group > 1; }
  /// How many work-items keep the device busy.
  std::int64_t busyItems() const { return units * 4 * group; }
};

}  // namespace nnconform::opencl
