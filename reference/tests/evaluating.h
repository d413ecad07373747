#pragma once

// What the reference's tests share.

#include <cmath>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "opset/builder.h"
#include "reference/reference.h"

namespace nnconform {

inline constexpr DataType kF32 = DataType::Float32;
inline constexpr DataType kF16 = DataType::Float16;

inline Graph graphOf(std::string_view op, const std::vector<Tensor>& inputs,
                     const Options& options = {}) {
  GraphBuilder builder;
  std::vector<Operand> operands;
  operands.reserve(inputs.size());
  for (const Tensor& input : inputs) operands.push_back(builder.constant(input));
  NamedOperands outputs;
  for (const Operand& output : applyAll(op, operands, options)) {
    outputs.emplace_back("y" + std::to_string(outputs.size()), output);
  }
  return builder.build(outputs);
}

inline std::vector<Tensor> resultsOf(std::string_view op, const std::vector<Tensor>& inputs,
                                     const Options& options = {}) {
  return reference::evaluate(graphOf(op, inputs, options), {});
}

inline Tensor resultOf(std::string_view op, const std::vector<Tensor>& inputs,
                       const Options& options = {}) {
  return resultsOf(op, inputs, options).front();
}

inline Tensor listOf(DataType type, const std::vector<Number>& values) {
  return {{type, {std::ssize(values)}}, values};
}

/// Equal, with the zeros apart and NaN equal to NaN.
inline bool isSame(Number a, Number b) {
  return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
}

}  // namespace nnconform
