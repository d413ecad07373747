#include "reference/definitions/all.h"
#include "reference/numbers/integer.h"
#include "reference/rounding/steps.h"

namespace nnconform::reference {
namespace {

/// Keeps the low bits of each result.
class IntegerPass final : public TensorPass<Integer> {
 public:
  using TensorPass::TensorPass;

  void store(std::size_t output, Run run, const Integer* results) override {
    Tensor& tensor = *tensors.outputs[output];
    withElementType(tensor.dataType(), [&]<class E>(E) {
      if constexpr (std::is_integral_v<E>) {
        E* const elements = tensor.elements<E>().data();
        for (std::int64_t i = 0; i < run.count; ++i) {
          if (wants(run[i])) elements[run[i]] = static_cast<E>(results[i].value);
        }
      }
    });
  }
};

}  // namespace

bool computeIntegers(const Site& site, const NodeTensors& tensors) {
  IntegerPass pass(site, tensors);
  return evaluateDefinition(pass);
}

}  // namespace nnconform::reference
