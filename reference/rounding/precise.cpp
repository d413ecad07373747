#include "reference/numbers/precise.h"

#include "reference/rounding/bounds_pass.h"
#include "reference/rounding/steps.h"

namespace nnconform::reference {

Ints refine(const Site& site, const NodeTensors& tensors) {
  return BoundsPass<Ball<BigFloat<128>>>(site, tensors).run();
}

Ints settle(const Site& site, const NodeTensors& tensors) {
  return BoundsPass<Ball<BigFloat<2048>>>(site, tensors).run();
}

}  // namespace nnconform::reference
