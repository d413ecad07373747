#pragma once

#include <string>

#include "accelerated/opencl/planning/launch.h"

namespace nnconform::opencl {

/// The whole OpenCL C program of a launch: its definitions, and the files of `kernels/` it needs.
std::string sourceOf(const Launch& launch);

}  // namespace nnconform::opencl
