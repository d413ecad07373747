#include "opset/operators/reduction.h"

#include <algorithm>

#include "opset/operators/family.h"

namespace nnconform {
namespace {

constexpr Types kIndexTypes = {{DataType::Int32, DataType::Int64}, {DataType::Int32}};

Shape reducedShape(const Shape& input, const Ints& axes, bool keepDimensions) {
  Shape shape;
  for (std::int64_t axis = 0; axis < std::ssize(input); ++axis) {
    if (std::ranges::count(axes, axis) == 0) {
      shape.push_back(input[axis]);
    } else if (keepDimensions) {
      shape.push_back(1);
    }
  }
  return shape;
}

Descriptors inferReduce(const Call& call) {
  const auto& options = call.options.as<ReduceOptions>();
  const Ints axes = options.axesFor(call[0].rank());
  requireAxes("axes", axes, call[0].rank());
  return {{call[0].dataType(), reducedShape(call[0].shape(), axes, options.keepDimensions)}};
}

Descriptors inferArgMinMax(const Call& call) {
  const auto& options = call.options.as<ArgMinMaxOptions>();
  requireAxis(options.axis, call[0].rank());
  require(kIndexTypes.allowed.contains(options.outputDataType),
          "outputDataType is {}, and must be int32 or int64", name(options.outputDataType));
  return {{options.outputDataType,
           reducedShape(call[0].shape(), {options.axis}, options.keepDimensions)}};
}

Descriptors inferCumulativeSum(const Call& call) {
  requireAxis(call.options.as<CumulativeSumOptions>().axis, call[0].rank());
  return likeInput(call);
}

Operands decomposeLogSum(const Call& call) {
  return {apply("log", {apply("reduceSum", {call[0]}, call.options)})};
}

Operands decomposeLogSumExp(const Call& call) {
  return {apply("log", {apply("reduceSum", {apply("exp", {call[0]})}, call.options)})};
}

Operands decomposeSumSquare(const Call& call) {
  return {apply("reduceSum", {call[0] * call[0]}, call.options)};
}

Operator reduction(std::string_view name, Types types,
                   decltype(Operator::decompose) decompose = nullptr) {
  return unary(name, types, {}, ReduceOptions{}, inferReduce, decompose);
}

Operator argMinMax(std::string_view name) {
  return {name,
          {operand("input", kAnyRequiringInt32, rankFrom(1))},
          {operand("output", kIndexTypes)},
          ArgMinMaxOptions{},
          inferArgMinMax};
}

}  // namespace

std::vector<Operator> reductionOperators() {
  constexpr Types kSummable = {kFloats | kWideIntegers, kFloatsAndInt32};
  return {
      argMinMax("argMax"),
      argMinMax("argMin"),
      unary("cumulativeSum", kSummable, rankFrom(1), CumulativeSumOptions{}, inferCumulativeSum),
      reduction("reduceL1", kSummable),
      reduction("reduceL2", kFloatTypes),
      reduction("reduceLogSum", kFloatTypes, decomposeLogSum),
      reduction("reduceLogSumExp", kFloatTypes, decomposeLogSumExp),
      reduction("reduceMax", kAnyRequiringInt32),
      reduction("reduceMean", kFloatTypes),
      reduction("reduceMin", kAnyRequiringInt32),
      reduction("reduceProduct", {kSummable.allowed, kFloats}),
      reduction("reduceSum", kSummable),
      reduction("reduceSumSquare", kSummable, decomposeSumSquare),
  };
}

}  // namespace nnconform
