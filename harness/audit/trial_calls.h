#pragma once

#include <cstdint>

#include "testcases/case.h"

namespace nnconform {

/// A small random case of one call of `op`, which may be a draft, with no constants. Consecutive
/// numbers go through every style of data, and both float types.
Case trialCall(const Operator& op, std::uint64_t number);

}  // namespace nnconform
