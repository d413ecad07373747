#include "reference/numbers/plain.h"

#include "reference/definitions/all.h"
#include "reference/rounding/narrow.h"
#include "reference/rounding/steps.h"

namespace nnconform::reference {
namespace {

class PlainPass final : public TensorPass<Plain> {
 public:
  using TensorPass::TensorPass;

  void store(std::size_t output, Run run, const Plain* results) override {
    storeRounded(*this, *tensors.outputs[output], run, results);
  }
};

}  // namespace

bool computePlainly(const Site& site, const NodeTensors& tensors) {
  // Rounding again to float16 is harmless after a basic operation, because 24 bits are 2 x 11 + 2
  // (Figueroa, 1995). After a multiply-add it is not.
  const bool fuses = site.node.op->name == "linear" || site.node.op->name == "hardSigmoid";
  if (fuses && site.outputType() == DataType::Float16) return false;
  PlainPass pass(site, tensors);
  return evaluateDefinition(pass);
}

}  // namespace nnconform::reference
