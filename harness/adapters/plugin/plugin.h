#pragma once

#include <filesystem>
#include <memory>

#include "opset/backend.h"

namespace nnconform {

/// Loads a library that implements nnconform_plugin.h into this process, for good. Throws
/// `NotSupportedError` if it is not one.
std::unique_ptr<Backend> makePluginBackend(const std::filesystem::path& library);

}  // namespace nnconform
