#pragma once

// The host API's choice of a device, on the command line.

#include <iosfwd>

#include "accelerated/runtime/selection.h"
#include "tools/cli/command.h"

namespace nnconform::cli {

/// Adds --device and --no-fallback. Gives the first.
CLI::Option* addDeviceListOptions(CLI::App& app, ml::ContextOptions& request);

/// Adds those, the hints and the requirements.
void addDeviceRequestOptions(CLI::App& app, ml::ContextOptions& request);

/// Lists the devices, and explains which one a context would get. Gives whether any fits.
bool explainChoice(std::ostream& out, const ml::ContextOptions& request);

}  // namespace nnconform::cli
