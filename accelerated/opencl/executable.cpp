#include "accelerated/opencl/executable.h"

#include <algorithm>
#include <map>
#include <utility>

#include "accelerated/opencl/buffer.h"
#include "opset/require.h"

namespace nnconform::opencl {

using compiler::Storage;

DeviceExecutable::DeviceExecutable(cl::CommandQueue queue, Device device, Programs& programs,
                                   Schedule schedule)
    : queue_(std::move(queue)), device_(std::move(device)), schedule_(std::move(schedule)) {
  allocate();
  for (const Launch& launch : schedule_.setup) {
    cl::Kernel kernel = programs.kernelFor(launch);
    enqueue(launch, kernel);
  }
  if (!schedule_.setup.empty()) queue_.finish();
  schedule_.setup.clear();

  // Weights that the setup rearranged need not stay twice.
  std::vector<cl::Buffer> needed(memory_.size());
  for (Launch& launch : schedule_.steps) {
    kernels_.push_back(programs.kernelFor(launch));
    launch.definitions = std::string();
    for (const compiler::StorageId id : launch.storages) needed[id] = memory_[id];
  }
  memory_ = std::move(needed);
}

/// A device limits the size of one buffer, so there is no arena. Temporaries that the compiler put
/// at the same place are never in use together, and share a buffer.
void DeviceExecutable::allocate() {
  const cl::Context context = queue_.getInfo<CL_QUEUE_CONTEXT>();
  std::map<std::int64_t, std::int64_t> largest;
  for (const Storage& storage : schedule_.storages) {
    if (storage.kind != Storage::kTemporary) continue;
    largest[storage.place] = std::max(largest[storage.place], storage.byteLength);
  }
  std::map<std::int64_t, cl::Buffer> places;
  for (const auto& [place, bytes] : largest) {
    places.emplace(place, cl::Buffer(context, CL_MEM_READ_WRITE, bytes));
  }

  for (Storage& storage : schedule_.storages) {
    cl::Buffer& memory = memory_.emplace_back();
    if (storage.kind == Storage::kTemporary) {
      memory = places.at(storage.place);
    } else if (storage.kind == Storage::kFolded) {
      memory = cl::Buffer(context, CL_MEM_READ_WRITE, storage.byteLength);
    } else if (storage.kind == Storage::kConstant) {
      memory = cl::Buffer(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, storage.byteLength,
                          const_cast<std::byte*>(storage.data->bytes().data()));
    }
    storage.data.reset();
    bound_.push_back(memory());
  }
}

void DeviceExecutable::enqueue(const Launch& launch, cl::Kernel& kernel) {
  cl_uint index = 0;
  kernel.setArg(index++, launch.words.size() * sizeof(std::uint32_t), launch.words.data());
  for (const compiler::StorageId id : launch.storages) {
    kernel.setArg(index++, sizeof(cl_mem), static_cast<const void*>(&bound_[id]));
  }
  queue_.enqueueNDRangeKernel(kernel, cl::NullRange, cl::NDRange(launch.groups * launch.groupSize),
                              cl::NDRange(launch.groupSize));
}

void DeviceExecutable::dispatch(std::span<Buffer* const> inputs, std::span<Buffer* const> outputs) {
  for (std::size_t id = 0; id < bound_.size(); ++id) {
    const Storage& storage = schedule_.storages[id];
    if (storage.kind != Storage::kInput && storage.kind != Storage::kOutput) continue;
    const auto buffers = storage.kind == Storage::kInput ? inputs : outputs;
    require(storage.place < std::ssize(buffers), "the graph needs more buffers than were given");
    const DeviceBuffer& buffer = DeviceBuffer::from(*buffers[storage.place]);
    buffer.requireSize(storage.byteLength);
    bound_[id] = buffer.memory()();
  }
  checked(ErrorKind::OperationError, [&] {
    for (std::size_t i = 0; i < kernels_.size(); ++i) enqueue(schedule_.steps[i], kernels_[i]);
    queue_.flush();
  });
}

}  // namespace nnconform::opencl
