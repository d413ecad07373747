#pragma once

#include "opset/options.h"

namespace nnconform {

/// For `gather`, `gatherElements` and `scatterElements`. The inputs are input, indices and, for a
/// scatter, updates.
struct IndexAxisOptions {
  std::int64_t axis = 0;

  std::vector<Field> fields() { return {{"axis", &axis}}; }
};

}  // namespace nnconform
