#pragma once

#include <span>
#include <vector>

#include "accelerated/opencl/planning/planner.h"
#include "accelerated/opencl/programs.h"
#include "opset/backend.h"

namespace nnconform::opencl {

/// A schedule with its kernels built, its memory allocated and its setup done.
class DeviceExecutable : public Executable {
 public:
  DeviceExecutable(cl::CommandQueue queue, Device device, Programs& programs, Schedule schedule);

  /// Queues the launches, and returns without waiting for them.
  void dispatch(std::span<Buffer* const> inputs, std::span<Buffer* const> outputs) override;
  std::vector<Device> devices() const override { return {device_}; }

 private:
  void allocate();
  void enqueue(const Launch& launch, cl::Kernel& kernel);

  cl::CommandQueue queue_;
  Device device_;
  Schedule schedule_;
  std::vector<cl::Kernel> kernels_;  ///< One for each of the schedule's steps.
  std::vector<cl::Buffer> memory_;   ///< One for each storage, but for inputs and outputs.
  std::vector<cl_mem> bound_;        ///< One for each storage.
};

}  // namespace nnconform::opencl
