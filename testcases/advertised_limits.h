#pragma once

// Whether a backend really takes what its support limits advertise.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "opset/limits.h"

namespace nnconform {

/// Gives the backend's refusal of a graph, if any.
using CompileAttempt = std::function<std::optional<std::string>(const Graph&)>;

/// For each operator and data type that the backend advertises, compiles random graphs of the least
/// and the greatest rank. Gives a line for each that it refuses in every form that is tried.
std::vector<std::string> untrueLimits(const SupportLimits& limits,
                                      const CompileAttempt& tryToCompile);

}  // namespace nnconform
