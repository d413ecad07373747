#include "reference/exact/exact_walk.h"
#include "reference/numbers/precise.h"

namespace nnconform::reference {

void enclosePrecisely(const Graph& graph, std::span<const Tensor> inputs, const Demand& demand,
                      std::span<ExactTensor> outputs) {
  ExactWalk<BigFloat<512>>(graph, inputs, demand).run(outputs);
}

}  // namespace nnconform::reference
