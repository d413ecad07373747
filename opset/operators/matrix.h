#pragma once

#include "opset/options.h"

namespace nnconform {

/// The inputs of `gemm` are a, b and c.
struct GemmOptions {
  double alpha = 1;
  double beta = 1;
  bool aTranspose = false;
  bool bTranspose = false;

  std::vector<Field> fields() {
    return {{"alpha", &alpha},
            {"beta", &beta},
            {"aTranspose", &aTranspose},
            {"bTranspose", &bTranspose}};
  }
};

}  // namespace nnconform
