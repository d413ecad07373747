#pragma once

#include "reference/definitions/activation.h"
#include "reference/definitions/elementwise.h"
#include "reference/definitions/normalization.h"
#include "reference/definitions/pooling.h"
#include "reference/definitions/products.h"
#include "reference/definitions/quantization.h"
#include "reference/definitions/recurrent.h"
#include "reference/definitions/reduction.h"
#include "reference/definitions/resample.h"

namespace nnconform::reference {

/// Evaluates the pass's node in the number type T. Gives false if T does not take its definition.
template <class T>
bool evaluateDefinition(Pass<T>& pass) {
  static const Definitions<T> kAll = [] {
    Definitions<T> all;
    for (const auto family : {defineActivations<T>, defineCells<T>, defineElementwise<T>,
                              defineNormalizations<T>, definePooling<T>, defineProducts<T>,
                              defineQuantization<T>, defineReductions<T>, defineResample<T>}) {
      family(all);
    }
    return all;
  }();
  const auto found = kAll.find(pass.node.op->name);
  if (found == kAll.end()) return false;
  found->second(pass);
  return true;
}

}  // namespace nnconform::reference
