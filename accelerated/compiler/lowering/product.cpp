#include <algorithm>

#include "accelerated/compiler/lowering/rules.h"
#include "opset/operators/matrix.h"

namespace nnconform::compiler {
namespace {

View multiplyAs(Emitter& emitter, DataType type, View a, View b) {
  const std::int64_t k = a.shape.back();
  const std::int64_t n = b.shape.back();
  const Shape batch =
      commonShape({a.shape.begin(), a.shape.end() - 2}, {b.shape.begin(), b.shape.end() - 2});
  const auto batched = [&](std::int64_t rows, std::int64_t columns) {
    Shape shape = batch;
    shape.insert(shape.end(), {rows, columns});
    return shape;
  };
  View result = emitter.allocate(type, batched(a.shape[a.rank() - 2], n));
  // A batch that shares one right operand is a single taller product.
  const std::optional<View> tall = a.reshaped({a.elementCount() / k, k});
  if (tall && b.elementCount() == k * n) {
    emitter.emit(Product{}, {*tall, b.split({k, n})}, result.split({tall->shape[0], n}));
    return result;
  }
  // A batch of tiny matrices is all overhead as products, so it is written out as a map.
  constexpr std::int64_t kTiny = 4;
  if (std::max({a.shape[a.rank() - 2], k, n}) <= kTiny) {
    Formula formula(emitter);
    const auto term = [&](std::int64_t i) {
      const Term left = formula.load(a.sliced(a.rank() - 1, i, 1));
      return left * formula.load(b.sliced(b.rank() - 2, i, 1));
    };
    Term sum = term(0);
    for (std::int64_t i = 1; i < k; ++i) sum = sum + term(i);
    formula.storeTo({sum}, {result});
    return result;
  }
  a = a.broadcastTo(batched(a.shape[a.rank() - 2], k));
  return emitter.emit(Product{}, {a, b.broadcastTo(batched(k, n))}, result);
}

Views lowerMatmul(const Site& site) {
  return {multiplyAs(site.emitter, site.type(), site[0], site[1])};
}

Views lowerGemm(const Site& site) {
  const auto& options = site.options<GemmOptions>();
  const View a = options.aTranspose ? site[0].permuted({1, 0}) : site[0];
  const View b = options.bTranspose ? site[1].permuted({1, 0}) : site[1];
  if (options.alpha == 1 && !site.has(2)) return {multiplyAs(site.emitter, site.type(), a, b)};
  Formula formula(site.emitter);
  Term y = formula.load(multiply(site.emitter, a, b));
  if (options.alpha != 1) y = y * formula.constant(site.type(), options.alpha);
  if (site.has(2)) {
    const Term c = formula.load(site[2]);
    y = options.beta == 1 ? y + c : mulAdd(c, formula.constant(site.type(), options.beta), y);
  }
  return {formula.store(y, site.type())};
}

}  // namespace

View multiply(Emitter& emitter, const View& a, const View& b) {
  return multiplyAs(emitter, DataType::Float32, a, b);
}

Rules productRules() { return {{"gemm", lowerGemm}, {"matmul", lowerMatmul}}; }

}  // namespace nnconform::compiler
