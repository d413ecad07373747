#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "opset/backend.h"

namespace nnconform {

/// The instruction sets that the SIMD backend can use on this processor, the best first.
std::vector<std::string> simdTargets();

/// With 0 threads it uses one for each core, and with no target the best. A target that is not one
/// of `simdTargets()` is a `NotSupportedError`.
std::unique_ptr<Backend> makeSimdBackend(int threads = 0, std::string_view target = {});

}  // namespace nnconform
