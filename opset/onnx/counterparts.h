#pragma once

// The operators that WebNN and ONNX share but for their names.

#include <array>
#include <string_view>

namespace nnconform::onnx {

struct Counterpart {
  std::string_view webnn;
  std::string_view onnx;
};

/// These have the same inputs and no options.
inline constexpr auto kPlainCounterparts = std::to_array<Counterpart>({
    {"abs", "Abs"},           {"add", "Add"},         {"ceil", "Ceil"},
    {"cos", "Cos"},           {"div", "Div"},         {"erf", "Erf"},
    {"exp", "Exp"},           {"floor", "Floor"},     {"hardSwish", "HardSwish"},
    {"identity", "Identity"}, {"log", "Log"},         {"max", "Max"},
    {"min", "Min"},           {"mul", "Mul"},         {"neg", "Neg"},
    {"pow", "Pow"},           {"prelu", "PRelu"},     {"reciprocal", "Reciprocal"},
    {"relu", "Relu"},         {"roundEven", "Round"}, {"sigmoid", "Sigmoid"},
    {"sign", "Sign"},         {"sin", "Sin"},         {"softplus", "Softplus"},
    {"softsign", "Softsign"}, {"sqrt", "Sqrt"},       {"sub", "Sub"},
    {"tan", "Tan"},           {"tanh", "Tanh"},
});

/// These give ONNX's `bool`.
inline constexpr auto kPredicateCounterparts = std::to_array<Counterpart>({
    {"equal", "Equal"},
    {"greater", "Greater"},
    {"greaterOrEqual", "GreaterOrEqual"},
    {"isNaN", "IsNaN"},
    {"lesser", "Less"},
    {"lesserOrEqual", "LessOrEqual"},
});

/// These take it too.
inline constexpr auto kLogicalCounterparts = std::to_array<Counterpart>({
    {"logicalAnd", "And"},
    {"logicalNot", "Not"},
    {"logicalOr", "Or"},
    {"logicalXor", "Xor"},
});

inline constexpr auto kReductionCounterparts = std::to_array<Counterpart>({
    {"reduceL1", "ReduceL1"},
    {"reduceL2", "ReduceL2"},
    {"reduceLogSum", "ReduceLogSum"},
    {"reduceLogSumExp", "ReduceLogSumExp"},
    {"reduceMax", "ReduceMax"},
    {"reduceMean", "ReduceMean"},
    {"reduceMin", "ReduceMin"},
    {"reduceProduct", "ReduceProd"},
    {"reduceSum", "ReduceSum"},
    {"reduceSumSquare", "ReduceSumSquare"},
});

/// In the order of WebNN's `Activation`.
inline constexpr std::array<std::string_view, 3> kOnnxActivations = {"Relu", "Sigmoid", "Tanh"};
/// In the order of WebNN's `Direction`.
inline constexpr std::array<std::string_view, 3> kOnnxDirections = {"forward", "reverse",
                                                                    "bidirectional"};
/// In the order of WebNN's `PaddingMode`.
inline constexpr std::array<std::string_view, 3> kOnnxPaddingModes = {"constant", "edge",
                                                                      "reflect"};

}  // namespace nnconform::onnx
