#pragma once

// From a backend's name on the command line to the backend.

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "harness/adapters/chromium/chromium.h"
#include "harness/run/recording.h"
#include "opset/backend.h"
#include "opset/cores.h"

namespace CLI {
class App;
}

namespace nnconform::cli {

struct BackendOptions {
  int threads = 0;            ///< 0 leaves it to the backend.
  int sideBySide = 1;         ///< How many workers run at once, and so divide the cores by default.
  bool reusesGraphs = false;  ///< Each graph will be dispatched many times, as in a benchmark.
  double timeout = 60;
  std::optional<double> startTimeout;
  std::optional<double> compileTimeout;
  std::optional<std::int64_t> memoryLimitMib;
  ChromiumOptions chromium;
};

void addBackendOptions(CLI::App& app, BackendOptions& options);

/// What --backend takes, for its help.
std::string backendChoices();

/// The backends that `run` and `bench` use when none is named.
std::span<const std::string_view> defaultBackends();

/// The recording that `name` stands for, if any. Its files are declared as inputs.
std::optional<Recording> openRecording(const std::string& name);

/// A backend in a worker process: see `IsolatedBackend`. Throws `BackendUnavailable`.
std::unique_ptr<Backend> makeIsolatedBackend(const std::string& name,
                                             const BackendOptions& options = {});

/// A backend in this process, unless it is a program of its own.
std::unique_ptr<Backend> makeBackend(const std::string& name, const BackendOptions& options = {});

}  // namespace nnconform::cli
