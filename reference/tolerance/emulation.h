#pragma once

#include "opset/tensor.h"
#include "reference/numbers/emulated.h"
#include "reference/tolerance/demand.h"

namespace nnconform::reference {

/// Evaluates some elements of a graph's outputs as different implementations would.
class Emulator {
 public:
  /// The profile has the functions' budgets. The first three arguments must outlive the emulator.
  Emulator(const Graph& graph, std::span<const Tensor> inputs, const Profile& profile,
           const Masks& outputMasks = {});

  /// The graph's outputs, of which only the requested elements are sure to be computed.
  std::vector<Tensor> emulate(const EmulationConfig& config) const;

 private:
  std::shared_ptr<const Graph> graph_;
  std::span<const Tensor> inputs_;
  const Profile& profile_;
  Masks nodeMasks_;
};

}  // namespace nnconform::reference
