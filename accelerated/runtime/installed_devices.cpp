#include <fmt/format.h>

#include "accelerated/opencl/backend.h"
#include "accelerated/runtime/selection.h"
#include "accelerated/simd/backend.h"
#include "opset/error.h"

namespace nnconform::ml {
namespace {

DeviceEntry describeSimd(int threads) {
  return describeDevice("simd", [=] { return makeSimdBackend(threads); });
}

}  // namespace

DeviceEntry describeDevice(std::string id, std::function<std::unique_ptr<Backend>()> open) {
  const BackendInfo info = open()->info();
  return {std::move(id), info.devices.at(0), info.limits, std::move(open)};
}

std::vector<DeviceEntry> listDevices(int threads) {
  std::vector<DeviceEntry> devices = {describeSimd(threads)};
  const auto count = static_cast<int>(openClDevices().size());
  for (int index = 0; index < count; ++index) {
    OpenClOptions options = OpenClOptions::fromEnvironment();
    options.device = index;
    options.threads = threads;
    try {
      devices.push_back(describeDevice(fmt::format("opencl:{}", index),
                                       [=] { return makeOpenClBackend(options); }));
    } catch (const Error& error) {
      // A device that is too old for our kernels must not hide the others.
      if (error.kind() != ErrorKind::NotSupportedError) throw;
    }
  }
  return devices;
}

Selection selectInstalledDevice(const ContextOptions& options, int threads) {
  // Loading an OpenCL driver takes tens of milliseconds and of megabytes.
  const std::string list = wantedDevices(options);
  const std::string first = list.substr(0, list.find(','));
  if (first == "cpu" || first == "simd") {
    Selection selection = selectDevice(options, std::array{describeSimd(threads)});
    if (selection.chosen) return selection;
  }
  return selectDevice(options, listDevices(threads));
}

}  // namespace nnconform::ml
