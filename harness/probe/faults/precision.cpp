// Faults of floating-point accuracy.

#include <algorithm>
#include <numbers>

#include "harness/probe/faults/site.h"
#include "opset/operators/normalization.h"
#include "testcases/recipe.h"

namespace nnconform::faults {
namespace {

using Values = std::span<const Number>;

/// A serial sum that is rounded at each step.
Number serialSum(Values xs, Number (*round)(Number), Number (*term)(Number) = toDouble) {
  Number sum = 0;
  for (const Number x : xs) sum = round(sum + round(term(x)));
  return sum;
}

Number squared(Number x) { return x * x; }
Number magnitude(Number x) { return std::abs(x); }

/// A normalization whose variance is `variance(x, mean, axes)`.
void normalizeWith(Site& site, Operand (*variance)(const Operand&, const Operand&, const Ints&)) {
  if (site.has(1) || site.has(2)) return;
  const Ints axes = site.op() == "layerNormalization"
                        ? site.maybeList("axes").value_or(axisRange(1, site.rank()))
                        : layoutPermutation(site.choice("layout"), "hw");
  site.buildOne([&](const Call& call) {
    const Operand x = cast(call[0], DataType::Float32);
    const Operand mean = reduceKeeping("reduceMean", x, axes);
    const Operand spread = variance(x, mean, axes) + scalar(x, site.option<double>("epsilon"));
    return (x - mean) / apply("sqrt", {spread});
  });
}

void addAccumulators(Catalogue& c) {
  c.section(FaultKind::NarrowAccumulator);
  c.addStrict("reduceSum", "accumulates float16 in float16", [](Site& s) {
    if (s.isHalf()) s.reduce([](Values xs, Number) { return serialSum(xs, toHalf); });
  });
  c.addStrict("reduceMean", "accumulates float16 in float16", [](Site& s) {
    if (s.isHalf()) s.reduce([](Values xs, Number) { return serialSum(xs, toHalf) / xs.size(); });
  });
  c.addStrict("reduceL1", "accumulates float16 in float16", [](Site& s) {
    if (s.isHalf()) s.reduce([](Values xs, Number) { return serialSum(xs, toHalf, magnitude); });
  });
  c.addStrict("reduceSumSquare", "accumulates float16 in float16", [](Site& s) {
    if (s.isHalf()) s.reduce([](Values xs, Number) { return serialSum(xs, toHalf, squared); });
  });
  c.addStrict("cumulativeSum", "adds to its last float16 output", [](Site& s) {
    if (!s.isHalf() || s.axis() != s.rank() - 1) return;
    if (s.option<bool>("exclusive") || s.option<bool>("reversed")) return;
    for (std::int64_t i = 1; i < s.in().size(); ++i) {
      if (i % s.shape().back() != 0) s.out().set(i, s.out().get(i - 1) + s.in().get(i));
    }
  });
  c.addStrict("matmul", "stores float16 partial sums after each 16 terms", [](Site& s) {
    const std::int64_t depth = s.shape().back();
    if (!s.isHalf() || depth <= 16) return;
    s.buildOne([&](const Call& call) {
      Operand sum;
      for (std::int64_t k = 0; k < depth; k += 16) {
        const std::int64_t size = std::min<std::int64_t>(16, depth - k);
        const Operand part = apply("matmul", {sliceAxis(call[0], call[0].rank() - 1, k, size),
                                              sliceAxis(call[1], call[1].rank() - 2, k, size)});
        sum = sum ? sum + part : part;
      }
      return sum;
    });
  });
  c.add("matmul gemm conv2d convTranspose2d", "cuts float32 operands to 11 bits",
        [](Site& s) { s.mapFloatInputs([](Number x) { return toBits(x, 11); }); });
  c.add("matmul gemm conv2d", "keeps 16 bits of long products' constant weights", [](Site& s) {
    if (s.isConstant(1) && s.in(1).size() >= 4096) {
      s.mapInput(1, [](Number x) { return toBits(x, 16); });
    }
  });
  c.add("lstm gru lstmCell gruCell", "stores its weights as bfloat16",
        [](Site& s) { s.mapInput(1, [](Number x) { return toBits(x, 8); }); });
  c.add("reduceSum reduceMean averagePool2d softmax layerNormalization resample2d",
        "reads float32 through float16", [](Site& s) { s.mapFloatInputs(toHalf); });
}

void addOverflows(Catalogue& c) {
  c.section(FaultKind::InnerOverflow);
  c.add("tanh softplus reduceLogSumExp reduceLogSum hardSwish",
        "overflows inside the specification's formula", [](Site& s) { s.decompose(); });
  c.add("l2Pool2d reduceL2", "squares in the data type", [](Site& s) {
    s.mapInput(0, [&](Number x) { return std::isinf(s.rounded(x * x)) ? INFINITY : x; });
  });
  c.addStrict("reduceL2", "lets squares underflow", [](Site& s) {
    s.mapInput(0, [&](Number x) { return s.rounded(x * x) == 0 ? 0 : x; });
  });
  c.addStrict("reduceMean", "stores the sum before it divides", [](Site& s) {
    s.reduce([&](Values xs, Number y) {
      return std::isinf(s.rounded(y * xs.size())) ? y * INFINITY : y;
    });
  });
  c.add("softmax", "does not subtract the maximum", [](Site& s) {
    s.buildOne([&](const Call& call) {
      const Operand power = apply("exp", {cast(call[0], DataType::Float32)});
      return power / reduceKeeping("reduceSum", power, {s.axis()});
    });
  });
  c.add("softmax", "subtracts the maximum of the whole tensor", [](Site& s) {
    s.buildOne([&](const Call& call) {
      const Operand x = cast(call[0], DataType::Float32);
      const Operand power = apply("exp", {x - apply("reduceMax", {x})});
      return power / reduceKeeping("reduceSum", power, {s.axis()});
    });
  });
  c.add("softmax", "starts its maximum at zero", [](Site& s) {
    s.buildOne([&](const Call& call) {
      const Operand x = cast(call[0], DataType::Float32);
      const Operand top = max(reduceKeeping("reduceMax", x, {s.axis()}), scalar(x, 0));
      const Operand power = apply("exp", {x - top});
      return power / reduceKeeping("reduceSum", power, {s.axis()});
    });
  });
  c.add("sigmoid", "divides exp(x) by 1 + exp(x)", [](Site& s) {
    s.unary([](Number x, Number y) { return std::isinf(toFloat(std::exp(x))) ? NAN : y; });
  });
  c.add("layerNormalization instanceNormalization", "squares float16 deviations in float16",
        [](Site& s) { s.isHalf() ? s.decompose() : void(); });
  c.add("exp", "overflows from 88 on",
        [](Site& s) { s.unary([](Number x, Number y) { return x >= 88 ? INFINITY : y; }); });
  c.add("lstmCell gruCell", "gives NaN when a gate saturates", [](Site& s) {
    const std::vector<Number> xs = s.in().values();
    if (std::ranges::any_of(xs, [](Number x) { return x > 89; })) s.out().set(0, NAN);
  });
}

void addTails(Catalogue& c) {
  c.section(FaultKind::LostTail);
  c.addStrict("gelu elu sigmoid", "cancels in the specification's formula",
              [](Site& s) { s.decompose(); });
  c.add("gelu", "uses the tanh approximation", [](Site& s) {
    s.unary([](Number x, Number y) {
      return std::isinf(x) ? y : x / 2 * (1 + std::tanh(0.7978845608 * (x + 0.044715 * x * x * x)));
    });
  });
  c.addStrict("gelu", "gives zero below -6",
              [](Site& s) { s.unary([](Number x, Number y) { return x < -6 ? 0 : y; }); });
  c.add("sigmoid", "is computed from tanh", [](Site& s) {
    s.unary([](Number x, Number) { return toFloat(std::tanh(x / 2)) / 2 + 0.5; });
  });
  c.add("sigmoid", "clamps its input to 18",
        [](Site& s) { s.mapInput(0, [](Number x) { return std::clamp<Number>(x, -18, 18); }); });
  c.addStrict("softplus", "gives zero below -20",
              [](Site& s) { s.unary([](Number x, Number y) { return x < -20 ? 0 : y; }); });
  c.add("softplus", "gives x above 8",
        [](Site& s) { s.unary([](Number x, Number y) { return x > 8 ? x : y; }); });
  c.add("tanh", "saturates from 5 on", [](Site& s) {
    s.unary([](Number x, Number y) { return std::abs(x) > 5 ? std::copysign(Number{1}, x) : y; });
  });
  c.addStrict("tanh erf sin", "has only absolute accuracy near zero", [](Site& s) {
    s.mapOutput([](Number y) { return std::rint(y * 0x1p24) / 0x1p24; });
  });
  c.add("exp", "clamps its input at -80",
        [](Site& s) { s.mapInput(0, [](Number x) { return x < -80 ? -80 : x; }); });
  c.addStrict("log", "has only absolute accuracy near 1", [](Site& s) {
    s.mapOutput([](Number y) { return std::rint(y * 0x1p23) / 0x1p23; });
  });
  c.add("softmax", "drops terms 16 below the maximum",
        [](Site& s) { s.mapOutput([](Number y) { return y < 1e-7 ? 0 : y; }); });

  c.section(FaultKind::GrowingError);
  c.addStrict("exp", "rounds x times log2(e) to float32", [](Site& s) {
    s.unary([](Number x, Number) { return std::exp2(toFloat(x * std::numbers::log2e)); });
  });
  c.addStrict("pow", "rounds b times log2(a) to float32", [](Site& s) {
    if (!s.isFloat()) return;
    s.binary([](Number a, Number b, Number y) {
      return a > 0 && a != 1 && b != 0 ? std::exp2(toFloat(b * std::log2(a))) : y;
    });
  });
  c.addStrict("sin cos tan", "reduces its argument with a double's pi", [](Site& s) {
    s.unary([&](Number x, Number) {
      const Number angle = std::remainder(x, Number{2 * std::numbers::pi});
      return s.op() == "sin"   ? std::sin(angle)
             : s.op() == "cos" ? std::cos(angle)
                               : std::tan(angle);
    });
  });
  c.add("sin cos", "leaves huge arguments unreduced",
        [](Site& s) { s.unary([](Number x, Number y) { return std::abs(x) > 1e9 ? x : y; }); });
  c.add("reciprocal sqrt div softsign", "stops at a 14-bit estimate", [](Site& s) {
    if (s.isFloat()) s.mapOutput([](Number y) { return toBits(y, 14); });
  });
  c.add("hardSwish", "multiplies by 0.1667",
        [](Site& s) { s.unary([](Number x, Number y) { return x < 3 ? y * 1.0002 : y; }); });

  c.section(FaultKind::OnePassVariance);
  c.add("layerNormalization instanceNormalization", "takes the variance in one pass", [](Site& s) {
    normalizeWith(s, [](const Operand& x, const Operand& mean, const Ints& axes) {
      return max(reduceKeeping("reduceMean", x * x, axes) - mean * mean, scalar(x, 0));
    });
  });
  c.add("layerNormalization instanceNormalization", "divides the variance by n - 1", [](Site& s) {
    normalizeWith(s, [](const Operand& x, const Operand& mean, const Ints& axes) {
      const std::int64_t count = elementCount(pick(x.shape(), axes));
      return reduceKeeping("reduceSumSquare", x - mean, axes) /
             scalar(x, std::max<std::int64_t>(count - 1, 1));
    });
  });
}

void addFlushes(Catalogue& c) {
  c.section(FaultKind::FlushedSubnormals);
  c.addStrict(
      "add mul div sqrt log ceil sign greater relu matmul conv2d reduceSum dequantizeLinear",
      "reads subnormals as zero", [](Site& s) {
        const Number least = smallestNormal(s.isFloat() ? s.type() : s.result().dataType);
        s.mapFloatInputs([&](Number x) { return std::abs(x) < least ? x * 0 : x; });
      });
  c.addStrict("sub exp reciprocal leakyRelu linear cast", "flushes subnormal results", [](Site& s) {
    const Number least = smallestNormal(s.result().dataType);
    s.mapOutput([&](Number y) { return std::abs(y) < least ? y * 0 : y; });
  });
  c.add("identity transpose", "flushes the subnormals that it moves", [](Site& s) {
    s.mapOutput([&](Number y) { return std::abs(y) < smallestNormal(s.type()) ? y * 0 : y; });
  });
}

}  // namespace

void addPrecisionFaults(Catalogue& catalogue) {
  addAccumulators(catalogue);
  addOverflows(catalogue);
  addTails(catalogue);
  addFlushes(catalogue);
}

}  // namespace nnconform::faults
