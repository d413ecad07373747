#pragma once

// The "data" member of an operand in a case file.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <vector>

#include "opset/json.h"
#include "opset/tensor.h"

namespace nnconform {

/// Makes a tensor when it is needed.
using TensorSource = std::function<Tensor()>;

/// Checks a list, a single value, a recipe or the name of a `.npy` file in or below `folder`.
/// A recipe with no seed of its own takes `defaultSeed`. A file is added to `files`.
TensorSource readTensorData(const Json& data, const Descriptor& descriptor,
                            const std::filesystem::path& folder, std::uint64_t defaultSeed,
                            std::vector<std::filesystem::path>& files);

}  // namespace nnconform
