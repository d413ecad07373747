#pragma once

#include <functional>

#include "harness/run/selection.h"

namespace nnconform {

/// Calls `work` for each case, on `jobs` threads, reading only a little ahead of them. A case
/// waits until it fits in memory beside those that are running. After an exception no further case
/// is started, and the first one is thrown here. The cases must be selected for judging.
void forEachInParallel(const CaseSet& cases, int jobs,
                       const std::function<void(const SelectedCase&)>& work);

}  // namespace nnconform
