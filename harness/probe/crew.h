#pragma once

#include <cstdint>
#include <functional>

#include "harness/run/server.h"

namespace nnconform {

/// Calls `work` with 0, 1, 2 and so on until it gives false, on `jobs` threads that each have a
/// backend of their own. An interrupt ends it early. Any other exception is thrown here.
void workThrough(const BackendFactory& makeBackend, int jobs,
                 const std::function<bool(Backend&, std::int64_t)>& work);

}  // namespace nnconform
