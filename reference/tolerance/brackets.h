#pragma once

#include <memory>

#include "opset/tensor.h"
#include "reference/numbers/bits.h"
#include "reference/profile.h"
#include "reference/tolerance/demand.h"

namespace nnconform::reference {

/// The two ends of each element's bracket, in the operand's data type. An end that is not finite
/// says nothing.
struct Brackets {
  std::shared_ptr<const Tensor> low;
  std::shared_ptr<const Tensor> high;
};

/// For the wanted elements of each output, values that the profile allows. Gives nothing for a
/// graph that casts, compares or computes integers.
std::vector<Brackets> bracketOutputs(const Graph& graph, std::span<const Tensor> inputs,
                                     const Profile& profile, bool allowsFloat16Steps,
                                     const Masks& wanted = {});

}  // namespace nnconform::reference
