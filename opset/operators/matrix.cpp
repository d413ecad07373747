#include "opset/operators/matrix.h"

#include "opset/operators/family.h"

namespace nnconform {
namespace {

Shape productShape(const Shape& a, const Shape& b) {
  require(a.back() == b[b.size() - 2], "a has {} columns but b has {} rows", a.back(),
          b[b.size() - 2]);
  Shape shape = broadcast({a.begin(), a.end() - 2}, {b.begin(), b.end() - 2});
  shape.insert(shape.end(), {a[a.size() - 2], b.back()});
  return shape;
}

Descriptors inferMatmul(const Call& call) {
  return {{call[0].dataType(), productShape(call[0].shape(), call[1].shape())}};
}

Descriptors inferGemm(const Call& call) {
  const auto& options = call.options.as<GemmOptions>();
  const Shape shape =
      productShape(options.aTranspose ? pick(call[0].shape(), {1, 0}) : call[0].shape(),
                   options.bTranspose ? pick(call[1].shape(), {1, 0}) : call[1].shape());
  if (call[2]) requireBroadcastsTo("c", call[2].shape(), shape);
  return {{call[0].dataType(), shape}};
}

Operands decomposeGemm(const Call& call) {
  const auto& options = call.options.as<GemmOptions>();
  const Operand a = options.aTranspose ? transpose(call[0], {1, 0}) : call[0];
  const Operand b = options.bTranspose ? transpose(call[1], {1, 0}) : call[1];
  const Operand product = apply("matmul", {scalar(a, options.alpha) * a, b});
  return {call[2] ? product + scalar(a, options.beta) * call[2] : product};
}

}  // namespace

std::vector<Operator> matrixOperators() {
  return {
      {"matmul",
       {operand("a", kFloatTypes, rankFrom(2)), sameType(operand("b", kFloatTypes, rankFrom(2)))},
       {operand("output", kFloatTypes, rankFrom(2))},
       {},
       inferMatmul},
      {"gemm",
       {operand("a", kFloatTypes, rank(2)), sameType(operand("b", kFloatTypes, rank(2))),
        optionalFloat("c", {0, 2})},
       {operand("output", kFloatTypes, rank(2))},
       GemmOptions{},
       inferGemm,
       decomposeGemm},
  };
}

}  // namespace nnconform
