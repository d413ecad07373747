#include "accelerated/opencl/buffer.h"

#include "opset/require.h"

namespace nnconform::opencl {

DeviceBuffer& DeviceBuffer::from(Buffer& buffer) {
  auto* ours = dynamic_cast<DeviceBuffer*>(&buffer);
  if (ours == nullptr) fail(ErrorKind::TypeError, "the buffer is not an OpenCL backend's");
  return *ours;
}

void DeviceBuffer::requireSize(std::size_t size) const {
  require(size == size_, "the buffer has {} bytes, not {}", size_, size);
}

void DeviceBuffer::write(std::span<const std::byte> bytes) {
  requireSize(bytes.size());
  checked(ErrorKind::UnknownError,
          [&] { queue_.enqueueWriteBuffer(memory_, CL_TRUE, 0, size_, bytes.data()); });
}

void DeviceBuffer::read(std::span<std::byte> bytes) {
  requireSize(bytes.size());
  checked(ErrorKind::UnknownError,
          [&] { queue_.enqueueReadBuffer(memory_, CL_TRUE, 0, size_, bytes.data()); });
}

}  // namespace nnconform::opencl
