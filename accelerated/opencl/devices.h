#pragma once

// Finding a device, and what follows from its properties.

#include <string>

#include "accelerated/opencl/api.h"
#include "accelerated/opencl/backend.h"
#include "accelerated/opencl/planning/tuning.h"

namespace nnconform::opencl {

/// The device that `options` asks for, or the part of it that has `options.threads` cores.
cl::Device chooseDevice(const OpenClOptions& options);

bool isNvidiaDevice(const cl::Device& device);

/// The device's and the driver's names and versions.
std::string driverOf(const cl::Device& device);

/// Throws `NotSupportedError` if the device cannot run the kernels.
Tuning tuningFor(const cl::Device& device, const OpenClOptions& options);

BackendInfo infoFor(const cl::Device& device, const Tuning& tuning);

}  // namespace nnconform::opencl
