#include "harness/run/server.h"
#include "tools/cli/backends.h"
#include "tools/cli/command.h"

namespace nnconform::cli {
namespace {

Action defineWorker(CLI::App& app) {
  const auto name = std::make_shared<std::string>();
  const auto options = std::make_shared<BackendOptions>();
  app.add_option("BACKEND", *name, backendChoices())->required()->type_name("");
  addBackendOptions(app, *options);
  return [=] {
    serveStandardStreams([&] { return makeBackend(*name, *options); });
    return kSuccess;
  };
}

const Command kWorker{"worker", "Serve a backend over the worker protocol, on stdin and stdout",
                      "nnconform run --backend 'exec:ssh gpu-host nnconform worker opencl'",
                      defineWorker};

}  // namespace
}  // namespace nnconform::cli
