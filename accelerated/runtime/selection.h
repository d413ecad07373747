#pragma once

// Choosing a device. The choice depends only on the options and on the list of devices.

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "opset/backend.h"

namespace nnconform::ml {

/// A device that a context can be made on.
struct DeviceEntry {
  std::string id;  ///< Such as "simd" or "opencl:0".
  Device device;
  SupportLimits limits;
  std::function<std::unique_ptr<Backend>()> open;
};

/// The entry for any backend. It is opened once, to learn its device and limits.
DeviceEntry describeDevice(std::string id, std::function<std::unique_ptr<Backend>()> open);

/// The SIMD backend, and then each OpenCL device. With 0 threads, a CPU uses all its cores.
std::vector<DeviceEntry> listDevices(int threads = 0);

/// What a program means to run.
struct SupportQuery {
  DataTypeSet dataTypes;
  std::int64_t maximumRank = 0;
  /// Each is wanted in those of the data types and ranks that the specification allows it.
  std::vector<std::string> operators;
  std::int64_t tensorByteLength = 0;
};

/// The first thing in the query that the limits lack. Throws a `TypeError` for an unknown operator.
std::optional<std::string> whatIsLacking(const SupportLimits& limits, const SupportQuery& query);

enum class PowerPreference : std::uint8_t { Default, HighPerformance, LowPower };
inline constexpr std::array<std::string_view, 3> kPowerPreferenceNames = {
    "default", "high-performance", "low-power"};

struct ContextOptions {
  // Two hints, which count only if `devices` is empty. The first outranks the second.
  PowerPreference powerPreference = PowerPreference::Default;
  bool accelerated = true;
  /// In order of preference, with commas between: "npu" (or "tpu"), "gpu", "cpu" or a device's id.
  std::string devices;
  /// Whether the CPU may stand in: for kinds of device that are absent, and for operators that the
  /// chosen one lacks. A list that ends in an id never moves on to the CPU.
  bool allowFallback = true;
  /// A device that lacks any of this is passed over.
  SupportQuery required = {};
};

struct Selection {
  std::optional<DeviceEntry> chosen;
  /// The CPU that runs what the chosen device lacks.
  std::optional<DeviceEntry> fallback;
  /// The chosen device is a CPU that stands in for what was asked for.
  bool isStandIn = false;
  /// Each step of the choice, as a line of text.
  std::vector<std::string> explanation;
};

/// The list that the options give, or else the one that their hints stand for.
std::string wantedDevices(const ContextOptions& options);

/// Throws a `TypeError` for an item of the list that is neither a kind nor in the form of an id.
Selection selectDevice(const ContextOptions& options, std::span<const DeviceEntry> devices);

/// Chooses among `listDevices(threads)`, but loads no driver if the first wish is the SIMD backend.
Selection selectInstalledDevice(const ContextOptions& options, int threads = 0);

}  // namespace nnconform::ml
