#include "accelerated/opencl/devices.h"

#include <algorithm>
#include <array>
#include <bit>
#include <mutex>
#include <vector>

#include "opset/require.h"

namespace nnconform {
namespace opencl {
namespace {

std::vector<cl::Device> allDevices() {
  // PoCL 3.1 reports no device to a thread that asks while another is starting it up.
  static std::mutex starting;
  const std::scoped_lock lock(starting);

  std::vector<cl::Platform> platforms;
  try {
    cl::Platform::get(&platforms);
  } catch (const cl::Error& failure) {
    if (failure.err() != CL_PLATFORM_NOT_FOUND_KHR) throw;
  }
  std::vector<cl::Device> devices;
  for (const cl::Platform& platform : platforms) {
    std::vector<cl::Device> found;
    platform.getDevices(CL_DEVICE_TYPE_ALL, &found);
    devices.insert(devices.end(), found.begin(), found.end());
  }
  return devices;
}

DeviceKind kindOf(const cl::Device& device) {
  const cl_device_type type = device.getInfo<CL_DEVICE_TYPE>();
  if ((type & CL_DEVICE_TYPE_GPU) != 0) return DeviceKind::Gpu;
  return (type & CL_DEVICE_TYPE_CPU) != 0 ? DeviceKind::Cpu : DeviceKind::Npu;
}

Device describeDevice(const cl::Device& device) {
  const cl::Platform platform(device.getInfo<CL_DEVICE_PLATFORM>());
  return {kindOf(device), fmt::format("{} ({})", device.getInfo<CL_DEVICE_NAME>(),
                                      platform.getInfo<CL_PLATFORM_NAME>())};
}

cl::Device withCores(cl::Device device, int cores) {
  if (cores <= 0 || kindOf(device) != DeviceKind::Cpu ||
      static_cast<cl_uint>(cores) >= device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>()) {
    return device;
  }
  if (!std::ranges::contains(device.getInfo<CL_DEVICE_PARTITION_PROPERTIES>(),
                             CL_DEVICE_PARTITION_BY_COUNTS)) {
    fail(ErrorKind::NotSupportedError,
         "the OpenCL device {} cannot be limited to {} of its {} cores, because its driver lacks "
         "CL_DEVICE_PARTITION_BY_COUNTS. Leave the thread count unset",
         describeDevice(device).name, cores, device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>());
  }
  const std::array<cl_device_partition_property, 4> partition = {
      CL_DEVICE_PARTITION_BY_COUNTS, cores, CL_DEVICE_PARTITION_BY_COUNTS_LIST_END, 0};
  std::vector<cl::Device> parts;
  device.createSubDevices(partition.data(), &parts);
  return parts.front();
}

}  // namespace

cl::Device chooseDevice(const OpenClOptions& options) {
  const std::vector<cl::Device> devices = allDevices();
  if (devices.empty()) {
    fail(ErrorKind::NotSupportedError,
         "no OpenCL device was found. Install your GPU's driver, or PoCL to run on the CPU "
         "(on Debian and Ubuntu: sudo apt install pocl-opencl-icd)");
  }
  if (!options.device) {
    const auto gpu = std::ranges::find(devices, DeviceKind::Gpu, kindOf);
    return withCores(gpu != devices.end() ? *gpu : devices.front(), options.threads);
  }
  if (*options.device < 0 || *options.device >= std::ssize(devices)) {
    std::vector<std::string> names;
    names.reserve(devices.size());
    for (const cl::Device& device : devices) {
      names.push_back(fmt::format("{} is {}", names.size(), describeDevice(device).name));
    }
    fail(ErrorKind::NotSupportedError, "there is no OpenCL device {}; {}", *options.device,
         fmt::join(names, ", "));
  }
  return withCores(devices[*options.device], options.threads);
}

bool isNvidiaDevice(const cl::Device& device) {
  return device.getInfo<CL_DEVICE_EXTENSIONS>().contains("cl_nv_device_attribute_query");
}

std::string driverOf(const cl::Device& device) {
  const cl::Platform platform(device.getInfo<CL_DEVICE_PLATFORM>());
  return fmt::format("{}; {}; driver {}; {}", describeDevice(device).name,
                     device.getInfo<CL_DEVICE_VERSION>(), device.getInfo<CL_DRIVER_VERSION>(),
                     platform.getInfo<CL_PLATFORM_VERSION>());
}

Tuning tuningFor(const cl::Device& device, const OpenClOptions& options) {
  const auto need = [&](bool present, std::string_view what) {
    if (present) return;
    fail(ErrorKind::NotSupportedError, "the OpenCL device {} lacks {}", describeDevice(device).name,
         what);
  };
  need(device.getInfo<CL_DEVICE_OPENCL_C_VERSION>() >= "OpenCL C 1.2", "OpenCL C 1.2");
  need(device.getInfo<CL_DEVICE_PROFILE>() == "FULL_PROFILE",
       "the full profile, with its compiler and 64-bit integers");
  need(device.getInfo<CL_DEVICE_ENDIAN_LITTLE>() == CL_TRUE, "little-endian memory");

  Tuning tuning = {.units = device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>(),
                   .specialization = options.specialization,
                   .maxBufferBytes = static_cast<std::int64_t>(std::min<cl_ulong>(
                       options.maxBufferBytes, device.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>()))};
  const bool isCpu = kindOf(device) == DeviceKind::Cpu;
  if (options.shape.value_or(isCpu ? KernelShape::Cpu : KernelShape::Gpu) == KernelShape::Cpu) {
    tuning.lanes = std::bit_floor(
        std::clamp<cl_uint>(device.getInfo<CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT>(), 4, 16));
    return tuning;
  }
  const std::size_t items = std::min(device.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>(),
                                     device.getInfo<CL_DEVICE_MAX_WORK_ITEM_SIZES>().front());
  const cl_ulong localBytes = device.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>();
  // The product's stages take up to 26 KiB with the larger group, and 14 KiB with the smaller.
  need(items >= 64 && localBytes >= 16 << 10, "work-groups of 64 with 16 KiB of local memory");
  tuning.group = items >= 256 && localBytes >= 32 << 10 ? 256 : 64;
  tuning.matrixUnits = options.matrixUnits;
  tuning.hasGpuVectors = options.shape == KernelShape::GpuVector;
  return tuning;
}

BackendInfo infoFor(const cl::Device& device, const Tuning& tuning) {
  BackendInfo info = {
      .name = "opencl",
      .version = fmt::format("{} on {}, driver {}", NNCONFORM_VERSION, describeDevice(device).name,
                             device.getInfo<CL_DRIVER_VERSION>()),
      .engine = "nnconform",
      .devices = {describeDevice(device)}};
  info.limits.maxTensorByteLength =
      std::min(info.limits.maxTensorByteLength, tuning.maxBufferBytes);
  if ((device.getInfo<CL_DEVICE_SINGLE_FP_CONFIG>() & CL_FP_DENORM) == 0) {
    info.limits.notes.emplace_back(
        "the device flushes float32 subnormals to zero, so it cannot meet the strict profile");
  }
  return info;
}

}  // namespace opencl

std::vector<Device> openClDevices() {
  return opencl::checked(ErrorKind::NotSupportedError, [] {
    std::vector<Device> devices;
    for (const cl::Device& device : opencl::allDevices()) {
      devices.push_back(opencl::describeDevice(device));
    }
    return devices;
  });
}

}  // namespace nnconform
