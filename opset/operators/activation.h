#pragma once

#include <cmath>

#include "opset/options.h"

namespace nnconform {

struct ClampOptions {
  Number minValue = -INFINITY;
  Number maxValue = INFINITY;

  std::vector<Field> fields() { return {{"minValue", &minValue}, {"maxValue", &maxValue}}; }
};

struct EluOptions {
  double alpha = 1;

  std::vector<Field> fields() { return {{"alpha", &alpha}}; }
};

struct HardSigmoidOptions {
  double alpha = 0.2;
  double beta = 0.5;

  std::vector<Field> fields() { return {{"alpha", &alpha}, {"beta", &beta}}; }
};

struct LeakyReluOptions {
  double alpha = 0.01;

  std::vector<Field> fields() { return {{"alpha", &alpha}}; }
};

struct LinearOptions {
  double alpha = 1;
  double beta = 0;

  std::vector<Field> fields() { return {{"alpha", &alpha}, {"beta", &beta}}; }
};

}  // namespace nnconform
