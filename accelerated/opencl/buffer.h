#pragma once

#include <cstddef>
#include <span>
#include <utility>

#include "accelerated/opencl/api.h"
#include "opset/backend.h"

namespace nnconform::opencl {

/// A tensor in the first `size` bytes of an OpenCL buffer.
class DeviceBuffer : public Buffer {
 public:
  DeviceBuffer(cl::CommandQueue queue, cl::Buffer memory, std::size_t size)
      : queue_(std::move(queue)), memory_(std::move(memory)), size_(size) {}

  /// Throws a `TypeError` for a buffer of another kind of backend.
  static DeviceBuffer& from(Buffer& buffer);

  void write(std::span<const std::byte> bytes) override;
  void read(std::span<std::byte> bytes) override;

  const cl::Buffer& memory() const { return memory_; }
  /// Throws a `TypeError` unless the tensor has this many bytes.
  void requireSize(std::size_t size) const;

 private:
  cl::CommandQueue queue_;
  cl::Buffer memory_;
  std::size_t size_;
};

}  // namespace nnconform::opencl
