#pragma once

// Options of the commands that probe one backend.

#include <string>

#include "harness/run/server.h"
#include "tools/cli/backends.h"
#include "tools/cli/command.h"

namespace nnconform::cli {

struct ProbeOptions {
  std::string backend = "simd";
  std::string profile = "default";
  BackendOptions backendOptions;
  int jobs = 0;
  std::string json;

  /// Adds --backend, --profile and the backend's own.
  void addTo(CLI::App& app);
  /// Adds --jobs and --json.
  void addBatchOptions(CLI::App& app);

  int jobCount() const;
  BackendFactory factory() const;
};

}  // namespace nnconform::cli
