// Operators whose results are known at build time.

#include <algorithm>
#include <cmath>
#include <utility>

#include "opset/onnx/element_type.h"
#include "opset/onnx/import/lowerings.h"

namespace nnconform::onnx {
namespace {

std::optional<Tensor> listTensor(DataType type, const std::vector<Number>& values) {
  if (values.empty()) return std::nullopt;
  return Tensor({type, {std::ssize(values)}}, values);
}

std::optional<Tensor> integerList(const Ints& values) {
  return listTensor(DataType::Int64, {values.begin(), values.end()});
}

Tensor integerScalar(std::int64_t value) {
  return {{DataType::Int64, {}}, {static_cast<Number>(value)}};
}

std::optional<Tensor> generateConstant(NodeReader& n) {
  if (n.hasAttribute("value_float")) {
    return Tensor({DataType::Float32, {}}, {n.real("value_float", 0)});
  }
  if (n.hasAttribute("value_floats")) return listTensor(DataType::Float32, n.reals("value_floats"));
  if (n.hasAttribute("value_int")) return integerScalar(n.integer("value_int"));
  if (n.hasAttribute("value_ints")) return integerList(n.list("value_ints"));
  return n.tensor("value");
}

std::optional<Tensor> generateConstantOfShape(NodeReader& n) {
  const Tensor value = n.tensor("value").value_or(Tensor({DataType::Float32, {}}));
  const Shape shape = n.integers(0);
  if (std::ranges::count(shape, 0) != 0) return std::nullopt;
  return n.filledTensor({value.dataType(), shape}, value.get(0));
}

std::optional<Tensor> generateEyeLike(NodeReader& n) {
  const Shape shape = n[0].shape();
  expect(shape.size() == 2, "the input has rank {}, and must have rank 2", shape.size());
  Tensor eye =
      n.filledTensor({dataType(n.integer("dtype", elementType(n[0].dataType()))), shape}, 0);
  const std::int64_t offset = std::clamp(n.integer("k", 0), -shape[0], shape[1]);
  for (std::int64_t row = 0; row < shape[0]; ++row) {
    if (row + offset >= 0 && row + offset < shape[1]) eye.set(row * shape[1] + row + offset, 1);
  }
  return eye;
}

/// The count is that of ONNX's shape inference, which subtracts in float32 and divides in float64.
/// Each value is the last plus `delta`, as in ONNX's function body and in ONNX Runtime.
std::optional<Tensor> generateRange(NodeReader& n) {
  const DataType type = n[0].dataType();
  const bool stashesFloat32 = n.integer("stash_type", 1) == elementType(DataType::Float32);
  const bool isFloat32 = type == DataType::Float32 || (type == DataType::Float16 && stashesFloat32);
  const auto roundSum = [&](Number sum) {
    return isFloat32 ? castNumber(sum, DataType::Float32) : sum;
  };
  Number value = n.number(0);
  const Number delta = n.number(2);
  const Number quotient = roundSum(n.number(1) - value) / delta;
  const Number count = std::ceil(isFloat(type) ? static_cast<double>(quotient) : quotient);
  expect(std::isfinite(count), "the range has no end");
  const Ints positions =
      n.tablePositions(static_cast<std::int64_t>(std::clamp<Number>(count, 0, kMaxDimension)));
  std::vector<Number> values(positions.size());
  std::ranges::generate(values, [&] { return std::exchange(value, roundSum(value + delta)); });
  return listTensor(type, values);
}

std::optional<Tensor> generateShape(NodeReader& n) {
  const Shape shape = n.descriptor(0).shape;
  const std::int64_t rank = std::ssize(shape);
  const auto bound = [&](std::string_view name, std::int64_t fallback) {
    const std::int64_t axis = n.integer(name, fallback);
    return std::clamp<std::int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const std::int64_t start = bound("start", 0);
  return integerList(pick(shape, axisRange(start, std::max(start, bound("end", rank)))));
}

std::optional<Tensor> generateSize(NodeReader& n) {
  return integerScalar(n.optional(0) ? n[0].descriptor().elementCount() : 0);
}

}  // namespace

const std::map<std::string_view, Generator>& allGenerators() {
  static const std::map<std::string_view, Generator> kGenerators = {
      {"Constant", generateConstant}, {"ConstantOfShape", generateConstantOfShape},
      {"EyeLike", generateEyeLike},   {"Range", generateRange},
      {"Shape", generateShape},       {"Size", generateSize},
  };
  return kGenerators;
}

}  // namespace nnconform::onnx
