#include <iostream>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/run/isolated_backend.h"
#include "opset/graph_json.h"
#include "reports/escape.h"
#include "reports/summary.h"
#include "tools/cli/backends.h"
#include "tools/cli/device_request.h"

namespace nnconform::cli {
namespace {

struct DevicesOptions {
  std::vector<std::string> backends;
  BackendOptions backendOptions;
  ml::ContextOptions request;
  bool limits = false;
};

void printBackend(const std::string& label, const BackendInfo& info) {
  DataTypeSet types;
  for (const auto& op : info.limits.operators) {
    for (const auto& operand : op.second) types = types | operand.second.dataTypes;
  }
  std::cout << printable(fmt::format("{}: version {}", label, info.version)) << '\n';
  for (const Device& device : info.devices) {
    std::cout << "  device: " << printable(describe({device})) << '\n';
  }
  std::cout << fmt::format("  operators: {} of {}\n  data types: {}\n  largest tensor: {} bytes\n",
                           info.limits.operators.size(), allOperators().size(),
                           fmt::join(types.names(), ", "), info.limits.maxTensorByteLength);
  for (const std::string& note : info.limits.notes) {
    std::cout << "  note: " << printable(note) << '\n';
  }
}

int listDevices(DevicesOptions options) {
  const bool named = !options.backends.empty();
  if (!named) {
    options.backends.assign(defaultBackends().begin(), defaultBackends().end());
    options.backends.insert(options.backends.end(), {"reference", "onnxruntime"});
  }
  Json limits = Json::object();
  for (const std::string& name : options.backends) {
    try {
      const auto backend = makeIsolatedBackend(name, options.backendOptions);
      limits[name] = writeLimits(backend->info().limits);
      if (!options.limits) printBackend(name, backend->info());
    } catch (const BackendUnavailable& error) {
      if (named) throw;
      (options.limits ? std::cerr : std::cout) << printable(error.what()) << '\n';
    }
  }
  if (options.limits) {
    std::cout << limits.dump(1, ' ', false, Json::error_handler_t::replace) << '\n';
  }
  if (named || options.limits) return kSuccess;
  return explainChoice(std::cout, options.request) ? kSuccess : kMisuse;
}

Action defineDevices(CLI::App& app) {
  const auto options = std::make_shared<DevicesOptions>();
  addRepeatable(app, "--backend", options->backends, backendChoices())->type_name("B");
  app.add_flag("--limits", options->limits, "Print each one's opSupportLimits() as JSON");
  addDeviceRequestOptions(app, options->request);
  addBackendOptions(app, options->backendOptions);
  return [=] { return listDevices(*options); };
}

const Command kDevices{"devices", "List the backends, their devices and their limits",
                       "nnconform devices\n"
                       "nnconform devices --device npu,gpu --require-type float16\n"
                       "nnconform devices --backend chromium:google-chrome --limits",
                       defineDevices};

}  // namespace
}  // namespace nnconform::cli
