#include "tools/cli/backends.h"

#include <algorithm>
#include <array>
#include <charconv>

#include <unistd.h>

#include "accelerated/opencl/backend.h"
#include "accelerated/runtime/selected_backend.h"
#include "accelerated/simd/backend.h"
#include "harness/adapters/onnxruntime/backend.h"
#include "harness/adapters/plugin/plugin.h"
#include "harness/probe/fault.h"
#include "harness/run/isolated_backend.h"
#include "opset/require.h"
#include "reference/reference.h"
#include "tools/cli/command.h"
#include "tools/cli/output_guard.h"

namespace nnconform::cli {
namespace {

/// `argument` is what follows the colon in a backend's name.
struct BackendKind {
  std::string_view name;
  std::string_view form;  ///< Its argument is optional if this has a bracket.
  /// One of these is set: the first for a library, and the second for a program.
  std::unique_ptr<Backend> (*load)(const std::string& argument, const BackendOptions&) = nullptr;
  std::unique_ptr<Link> (*start)(const std::string& argument, const BackendOptions&) = nullptr;
};

std::int64_t memoryLimit(const BackendOptions& options) {
  if (options.memoryLimitMib) return *options.memoryLimitMib << 20;
  return sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 2;
}

std::unique_ptr<Backend> loadOpenCl(const std::string& index, const BackendOptions& options) {
  OpenClOptions opencl = OpenClOptions::fromEnvironment(
      options.reusesGraphs ? Specialization::ForManyDispatches : Specialization::ForOneDispatch);
  opencl.threads = options.threads;
  if (!index.empty()) {
    const char* const end = index.data() + index.size();
    const auto parsed = std::from_chars(index.data(), end, opencl.device.emplace());
    require(parsed.ec == std::errc{} && parsed.ptr == end, "'{}' is not a device's index", index);
  }
  return makeOpenClBackend(opencl);
}

/// The host API's choice from a list of devices.
template <bool AllowsFallback>
std::unique_ptr<Backend> loadChosenDevice(const std::string& list, const BackendOptions& options) {
  return std::make_unique<ml::SelectedBackend>(ml::selectInstalledDevice(
      {.devices = list, .allowFallback = AllowsFallback}, options.threads));
}

const std::vector<BackendKind> kBackendKinds = {
    {"reference", "",
     [](const std::string& /*argument*/, const BackendOptions& options) {
       return makeReferenceBackend(options.threads);
     }},
    {"simd", "[:TARGET]",
     [](const std::string& target, const BackendOptions& options) {
       return makeSimdBackend(options.threads, target);
     }},
    {"opencl", "[:INDEX]", loadOpenCl},
    {"device", ":LIST", loadChosenDevice<true>},
    {"device-only", ":LIST", loadChosenDevice<false>},
    {"onnxruntime", "[:LIBRARY]",
     [](const std::string& library, const BackendOptions& options) -> std::unique_ptr<Backend> {
       return makeOnnxRuntimeBackend(options.threads, library);
     }},
    {"chromium", ":PROGRAM", nullptr,
     [](const std::string& program, const BackendOptions& options) {
       return linkToChromium(program, options.chromium, memoryLimit(options));
     }},
    {"plugin", ":LIBRARY",
     [](const std::string& library, const BackendOptions& /*options*/) {
       return makePluginBackend(library);
     }},
    {"mutant", ":FAULT",
     [](const std::string& fault, const BackendOptions& /*options*/) {
       return makeMutantBackend(findFault(fault));
     }},
    {"exec", ":COMMAND", nullptr,
     [](const std::string& command, const BackendOptions& options) {
       return linkToProgram({{"/bin/sh", "-c", command}}, memoryLimit(options));
     }},
};

struct NamedBackend {
  const BackendKind& kind;
  std::string argument;
};

NamedBackend parseBackend(const std::string& name) {
  const std::size_t colon = name.find(':');
  const std::string prefix = name.substr(0, colon);
  const auto kind = std::ranges::find(kBackendKinds, prefix, &BackendKind::name);
  if (prefix == "recorded") throw BackendUnavailable("only run and eval can use recorded outputs");
  if (kind == kBackendKinds.end()) {
    throw BackendUnavailable(
        fmt::format("unknown backend '{}'; the backends are {}", name, backendChoices()));
  }
  const bool hasColon = colon != std::string::npos;
  if (hasColon ? kind->form.empty() || colon + 1 == name.size() : kind->form.starts_with(':')) {
    throw BackendUnavailable(fmt::format("write '{}' as {}{}", name, kind->name, kind->form));
  }
  std::string argument = hasColon ? name.substr(colon + 1) : "";
  if (kind->form.contains("LIBRARY") || kind->form.contains("PROGRAM")) declareInput(argument);
  return {*kind, std::move(argument)};
}

}  // namespace

void addBackendOptions(CLI::App& app, BackendOptions& options) {
  const CLI::Validator seconds(
      [](const std::string& text) {
        return std::strtod(text.c_str(), nullptr) > 0 ? "" : "it must be more than 0 seconds";
      },
      "");
  const auto add = [&](const char* name, auto& value, const char* type, const char* help) {
    return app.add_option(name, value, help)->type_name(type)->group(kConditionsGroup);
  };
  add("--threads", options.threads, "N", "Threads of each of our backends, and of ONNX Runtime")
      ->check(CLI::Range(1, kMostThreads).description(""));
  add("--timeout", options.timeout, "SECONDS", "Time for a dispatch or a transfer (default 60)")
      ->check(seconds);
  add("--compile-timeout", options.compileTimeout, "SECONDS", "Time to compile (default --timeout)")
      ->check(seconds);
  add("--start-timeout", options.startTimeout, "SECONDS",
      "Time to start (default --timeout, and at least 10)")
      ->check(seconds);
  add("--memory-limit", options.memoryLimitMib, "MIB",
      "Memory of each worker (default half of the machine's)")
      ->check(CLI::Range(1, INT32_MAX).description(""));
  add("--browser-device", options.chromium.device, "KIND", "The device that chromium asks for")
      ->check(CLI::IsMember({"cpu", "gpu", "npu"}));
  add("--browser-flag", options.chromium.flags, "FLAG", "Such as --browser-flag=--use-angle=vulkan")
      ->allow_extra_args(false);
}

std::string backendChoices() {
  std::vector<std::string> forms;
  forms.reserve(kBackendKinds.size());
  for (const BackendKind& kind : kBackendKinds) {
    forms.push_back(fmt::format("{}{}", kind.name, kind.form));
  }
  return fmt::to_string(fmt::join(forms, ", "));
}

std::span<const std::string_view> defaultBackends() {
  static constexpr std::array<std::string_view, 2> kDefaults = {"simd", "opencl"};
  return kDefaults;
}

std::optional<Recording> openRecording(const std::string& name) {
  std::optional<Recording> recording = Recording::named(name);
  if (recording) std::ranges::for_each(recording->listCaseFiles(), declareInput);
  return recording;
}

std::unique_ptr<Backend> makeIsolatedBackend(const std::string& name,
                                             const BackendOptions& options) {
  const NamedBackend backend = parseBackend(name);
  Launch worker{{std::filesystem::read_symlink("/proc/self/exe"), "worker", name}};
  // An OpenCL driver that is given fewer cores pins every worker to the same ones.
  const bool dividesCores = options.threads == 0 && backend.kind.name != "opencl";
  const int threads =
      dividesCores ? std::max(1, availableCores() / options.sideBySide) : options.threads;
  if (threads > 0) worker.command.push_back(fmt::format("--threads={}", threads));
  const auto connect = [=] {
    return backend.kind.start != nullptr ? backend.kind.start(backend.argument, options)
                                         : linkToProgram(worker, memoryLimit(options));
  };
  // A short --timeout is meant for cases, and a driver or a browser needs longer to start.
  const Timeouts timeouts = {options.startTimeout.value_or(std::max(options.timeout, 10.0)),
                             options.compileTimeout.value_or(options.timeout), options.timeout};
  try {
    return std::make_unique<IsolatedBackend>(connect, timeouts);
  } catch (const BackendUnavailable& error) {
    throw BackendUnavailable(fmt::format("{} is not available: {}", name, error.what()));
  }
}

std::unique_ptr<Backend> makeBackend(const std::string& name, const BackendOptions& options) {
  const NamedBackend backend = parseBackend(name);
  return backend.kind.load != nullptr ? backend.kind.load(backend.argument, options)
                                      : makeIsolatedBackend(name, options);
}

}  // namespace nnconform::cli
