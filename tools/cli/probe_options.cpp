#include "tools/cli/probe_options.h"

namespace nnconform::cli {

void ProbeOptions::addTo(CLI::App& app) {
  app.add_option("--backend", backend, backendChoices() + " (default: simd)")->type_name("B");
  app.add_option("--profile", profile, "default, strict, exact, wpt or a profile file")
      ->type_name("P")
      ->group(kConditionsGroup);
  addBackendOptions(app, backendOptions);
}

void ProbeOptions::addBatchOptions(CLI::App& app) {
  addCount(app, "--jobs", jobs, 1, kMostThreads,
           "Workers (default: one for each core, and 1 for exec:)");
  app.add_option("--json", json, "The findings")->type_name("FILE");
}

int ProbeOptions::jobCount() const {
  return jobs > 0 ? jobs : backend.starts_with("exec:") ? 1 : availableCores();
}

BackendFactory ProbeOptions::factory() const {
  BackendOptions options = backendOptions;
  options.sideBySide = jobCount();
  return [name = backend, options] { return makeIsolatedBackend(name, options); };
}

}  // namespace nnconform::cli
