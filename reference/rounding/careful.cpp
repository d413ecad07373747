#include "reference/numbers/split.h"
#include "reference/rounding/bounds_pass.h"
#include "reference/rounding/steps.h"

namespace nnconform::reference {

Ints enclose(const Site& site, const NodeTensors& tensors) {
  return BoundsPass<Ball<double>>(site, tensors).run();
}

Ints tighten(const Site& site, const NodeTensors& tensors) {
  return BoundsPass<Split>(site, tensors).run();
}

}  // namespace nnconform::reference
