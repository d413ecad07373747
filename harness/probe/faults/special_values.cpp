// Faults that show only on NaN, infinities, zeros and extremes.

#include <algorithm>

#include "harness/probe/faults/site.h"

namespace nnconform::faults {
namespace {

Number nanToZero(Number x) { return std::isnan(x) ? 0 : x; }

/// A search that moves on whenever `keeps` is false of the best so far, as it is beside a NaN.
std::size_t naiveSearch(const Site& site, std::span<const Number> xs) {
  const bool greatest = site.op().ends_with("Max");
  std::size_t best = 0;
  for (std::size_t i = 1; i < xs.size(); ++i) {
    const bool keeps = greatest ? xs[best] >= xs[i] : xs[best] <= xs[i];
    if (!keeps) best = i;
  }
  return best;
}

bool hasNonFinite(const Tensor& tensor) {
  const std::vector<Number> values = tensor.values();
  return !std::ranges::all_of(values, [](Number x) { return std::isfinite(x); });
}

void addSearches(Catalogue& c) {
  c.section(FaultKind::NanInSearch);
  c.add("argMax argMin", "starts again after a NaN",
        [](Site& s) { s.reduce([&](auto xs, Number) { return naiveSearch(s, xs); }); });
  c.add("reduceMax reduceMin", "starts again after a NaN",
        [](Site& s) { s.reduce([&](auto xs, Number) { return xs[naiveSearch(s, xs)]; }); });
  c.add("argMax argMin", "gives -1 when nothing beats its starting value", [](Site& s) {
    s.reduce([&](auto xs, Number y) {
      const Number best = xs[static_cast<std::size_t>(y)];
      return best == (s.op() == "argMax" ? -INFINITY : INFINITY) ? -1 : y;
    });
  });
  c.addStrict("argMax argMin", "takes the last of equal values", [](Site& s) {
    s.reduce([](std::span<const Number> xs, Number y) -> Number {
      const auto last = std::find(xs.rbegin(), xs.rend(), xs[static_cast<std::size_t>(y)]);
      return last == xs.rend() ? y : xs.rend() - last - 1;
    });
  });
  c.add("maxPool2d reduceMin", "reads NaN as zero", [](Site& s) { s.mapInput(0, nanToZero); });
  c.add("reduceMax maxPool2d", "starts from the least positive float", [](Site& s) {
    if (s.isFloat()) s.mapOutput([](Number y) { return y < 0 ? 0x1p-126 : y; });
  });
  c.add("reduceMax reduceMin", "starts from a finite extreme", [](Site& s) {
    const Number start = s.op() == "reduceMax" ? -INFINITY : INFINITY;
    s.mapOutput([&](Number y) { return y == start ? std::copysign(highest(s.type()), y) : y; });
  });
  c.add("reduceMin", "starts 64-bit integers from INT32_MAX", [](Site& s) {
    if (s.type() == DataType::Int64)
      s.mapOutput([](Number y) { return std::min<Number>(y, INT32_MAX); });
  });
  c.addStrict("max min", "prefers a number to NaN", [](Site& s) {
    s.binary([](Number a, Number b, Number y) {
      return std::isnan(a) ? b : std::isnan(b) ? a : y;
    });
  });
}

void addSelections(Catalogue& c) {
  c.section(FaultKind::SelectionByArithmetic);
  c.add("where", "blends by multiplying", [](Site& s) {
    s.buildOne([&](const Call& call) {
      const Operand isFalse = cast(apply("logicalNot", {call[0]}), s.type());
      return (scalar(isFalse, 1) - isFalse) * call[1] + isFalse * call[2];
    });
  });
  c.add("triangular", "multiplies by a mask", [](Site& s) {
    s.unary([](Number x, Number y) { return y == 0 && !std::isfinite(x) ? NAN : y; });
  });
  c.add("relu", "multiplies by x > 0",
        [](Site& s) { s.unary([](Number x, Number y) { return x == -INFINITY ? NAN : y; }); });
  c.add("elu", "blends both branches", [](Site& s) {
    s.unary([](Number x, Number y) { return std::isinf(toFloat(std::exp(x))) ? NAN : y; });
  });
  c.add("leakyRelu", "takes the greater of x and alpha x", [](Site& s) {
    const Number alpha = s.rounded(s.option<double>("alpha"));
    if (alpha > 1) s.unary([&](Number x, Number) { return std::max(x, alpha * x); });
  });
  c.add("gather", "multiplies by a one-hot matrix", [](Site& s) {
    if (hasNonFinite(s.in())) s.mapOutput([](Number y) { return std::isfinite(y) ? NAN : y; });
  });
  c.add("scatterND scatterElements", "subtracts what it replaces", [](Site& s) {
    s.unary([](Number x, Number y) { return std::isfinite(x) || x == y ? y : NAN; });
  });
  c.add("cumulativeSum", "subtracts each term to make the sum exclusive", [](Site& s) {
    if (!std::exchange(s.option<bool>("exclusive"), false)) return;
    s.unary([&](Number x, Number y) { return s.isFloat() ? y - x : wrapped(y - x, 64); });
  });
  c.add("conv2d convTranspose2d", "spreads a NaN over the other groups", [](Site& s) {
    if (s.option<std::int64_t>("groups") > 1 && hasNonFinite(s.in())) {
      s.out().set(s.out().size() - 1, NAN);
    }
  });
  c.add("matmul gemm", "lets a NaN reach the row before through zero padding", [](Site& s) {
    if (s.op() == "gemm" && s.option<bool>("aTranspose")) return;
    const std::int64_t depth = s.shape().back();
    const std::int64_t rows = s.shape().end()[-2];
    for (std::int64_t i = depth; i < rows * depth; ++i) {
      if (i % depth < -depth % 8 + 8 && depth % 8 != 0 && !std::isfinite(s.in().get(i))) {
        s.out().set((i / depth - 1) * s.result().shape.back(), NAN);
      }
    }
  });
  c.add("softmax", "gives NaN for a row that starts with -Infinity", [](Site& s) {
    if (s.in().get(0) == -INFINITY) s.out().set(0, NAN);
  });
}

void addCorners(Catalogue& c) {
  c.section(FaultKind::SpecialValue);
  c.add("exp tanh erf sigmoid gelu softplus elu cos floor", "turns NaN into a number",
        [](Site& s) { s.mapInput(0, [](Number x) { return std::isnan(x) ? -88 : x; }); });
  c.addStrict("relu clamp hardSigmoid", "turns NaN into a bound", [](Site& s) {
    s.mapInput(0, [](Number x) { return std::isnan(x) ? -INFINITY : x; });
  });
  c.add("log sqrt", "drops the sign of its input",
        [](Site& s) { s.mapInput(0, [](Number x) { return std::abs(x); }); });
  c.add("sqrt", "multiplies x by its reciprocal root", [](Site& s) {
    s.unary([](Number x, Number y) { return x == 0 || std::isinf(x) ? NAN : y; });
  });
  c.add("log reduceLogSum", "gives a finite logarithm of zero",
        [](Site& s) { s.mapOutput([](Number y) { return y == -INFINITY ? -88.03 : y; }); });
  c.add("reciprocal", "gives NaN for infinity after a Newton step",
        [](Site& s) { s.unary([](Number x, Number y) { return std::isinf(x) ? NAN : y; }); });
  c.addStrict("softsign gelu hardSwish", "gives NaN at -Infinity", [](Site& s) {
    s.unary([](Number x, Number y) { return x == -INFINITY ? NAN : y; });
  });
  c.add("clamp", "has finite default bounds", [](Site& s) {
    s.mapOutput([&](Number y) { return std::clamp(y, lowest(s.type()), highest(s.type())); });
  });
  c.add("neg", "subtracts from zero", [](Site& s) {
    if (s.isFloat()) s.unary([](Number x, Number) { return 0 - x; });
  });
  c.add("abs", "keeps the sign of -0",
        [](Site& s) { s.unary([](Number x, Number y) { return x == 0 ? x : y; }); });
  c.add("identity reshape slice split", "loses the sign of zero",
        [](Site& s) { s.mapOutput([](Number y) { return y == 0 ? 0 : y; }); });
  c.add("sign", "passes NaN on",
        [](Site& s) { s.unary([](Number x, Number y) { return std::isnan(x) ? x : y; }); });
  c.add("sign", "reads the sign bit of -0", [](Site& s) {
    s.unary([](Number x, Number y) { return std::signbit(x) && x == 0 ? -1 : y; });
  });
  c.add("greaterOrEqual lesserOrEqual", "negates the opposite comparison", [](Site& s) {
    s.binary([](Number a, Number b, Number y) { return std::isunordered(a, b) ? 1 : y; });
  });
  c.add("notEqual", "is false for NaN", [](Site& s) {
    s.binary([](Number a, Number b, Number y) { return std::isunordered(a, b) ? 0 : y; });
  });
  c.add("equal", "compares float16 bits", [](Site& s) {
    if (!s.isHalf()) return;
    s.binary(
        [](Number a, Number b, Number y) { return std::signbit(a) != std::signbit(b) ? 0 : y; });
  });
  c.add("equal", "allows a small difference", [](Site& s) {
    s.binary([](Number a, Number b, Number y) { return std::abs(a - b) < 1e-7 ? 1 : y; });
  });
  c.add("isNaN", "tests only the exponent",
        [](Site& s) { s.unary([](Number x, Number) { return !std::isfinite(x); }); });
  c.add("isInfinite", "counts the greatest finite value", [](Site& s) {
    s.unary([&](Number x, Number) { return std::abs(x) >= highest(s.type()); });
  });
  c.add("pow", "takes the logarithm of a negative base", [](Site& s) {
    if (s.isFloat()) s.binary([](Number a, Number, Number y) { return a < 0 ? NAN : y; });
  });
  c.add("pow", "gives NaN for zero to the zero", [](Site& s) {
    s.binary([](Number a, Number b, Number y) { return a == 0 && b == 0 ? NAN : y; });
  });
  c.add("pow", "tests a huge exponent's parity in int32", [](Site& s) {
    s.binary(
        [&](Number a, Number b, Number y) { return s.isFloat() && a < 0 && b >= 0x1p31 ? -y : y; });
  });
  c.add("matmul conv2d", "skips a NaN term", [](Site& s) { s.mapInput(1, nanToZero); });
}

}  // namespace

void addSpecialValueFaults(Catalogue& catalogue) {
  addSearches(catalogue);
  addSelections(catalogue);
  addCorners(catalogue);
}

}  // namespace nnconform::faults
