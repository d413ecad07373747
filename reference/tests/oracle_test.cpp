#include "reference/tests/oracle.h"

#include <functional>
#include <map>
#include <numeric>

#include "opset/operators/activation.h"
#include "opset/operators/convolution.h"
#include "opset/operators/matrix.h"
#include "opset/operators/normalization.h"
#include "opset/operators/pooling.h"
#include "opset/operators/recurrent.h"
#include "opset/operators/reduction.h"
#include "opset/operators/resample.h"
#include "reference/tests/evaluating.h"
#include "testcases/recipe.h"

namespace nnconform::oracle {
namespace {

/// Compares every element, and reports the first that differs.
void expectRounded(const Tensor& result, const std::function<Real(std::int64_t)>& truth,
                   std::string_view what) {
  for (std::int64_t i = 0; i < result.size(); ++i) {
    const double expected = truth(i).roundedTo(result.dataType());
    if (isSame(result.get(i), expected)) continue;
    ADD_FAILURE() << what << " " << name(result.dataType()) << ", element " << i << ": "
                  << std::hexfloat << static_cast<double>(result.get(i)) << " is not " << expected;
    return;
  }
}

Real at(const Tensor& tensor, std::int64_t i) { return static_cast<double>(tensor.get(i)); }

struct Unary {
  std::string_view name;
  std::function<Real(const Real&, DataType)> formula;
  Options options;
};

template <auto Function>
Real viaMpfr(const Real& x, DataType /*type*/) {
  return Real::of(Function, x);
}

Real option(double value, DataType type) { return Real(value).roundedTo(type); }
Real clamped(const Real& x, const Real& low, const Real& high) {
  return x < low ? low : (high < x ? high : x);
}

std::vector<Unary> unaries() {
  using X = const Real&;
  const auto isFinite = [](X x) { return abs(x) < INFINITY; };
  return {
      {"abs", viaMpfr<mpfr_abs>},
      {"neg", viaMpfr<mpfr_neg>},
      {"ceil", viaMpfr<mpfr_rint_ceil>},
      {"floor", viaMpfr<mpfr_rint_floor>},
      {"roundEven", viaMpfr<mpfr_rint>},
      {"sqrt", viaMpfr<mpfr_sqrt>},
      {"exp", viaMpfr<mpfr_exp>},
      {"log", viaMpfr<mpfr_log>},
      {"sin", viaMpfr<mpfr_sin>},
      {"cos", viaMpfr<mpfr_cos>},
      {"tan", viaMpfr<mpfr_tan>},
      {"erf", viaMpfr<mpfr_erf>},
      {"tanh", viaMpfr<mpfr_tanh>},
      {"reciprocal", [](X x, DataType) { return 1 / x; }},
      {"sign", [](X x, DataType) { return Real(0 < x ? 1 : (x < 0 ? -1 : 0)); }},
      {"relu", [](X x, DataType) { return x < 0 ? 0 : x + 0; }},
      {"clamp", [](X x, DataType type) { return clamped(x, option(-0.3, type), 6); },
       ClampOptions{-0.3, 6}},
      {"sigmoid", [](X x, DataType) { return sigmoid(x); }},
      {"softplus", [](X x, DataType) { return 1e4 < x ? x : Real::of(mpfr_log1p, exp(x)); }},
      {"softsign",
       [=](X x, DataType) { return isFinite(x) ? x / (1 + abs(x)) : clamped(x, -1, 1); }},
      {"gelu",
       [](X x, DataType) { return x < -1e3 ? -0.0 : x / 2 * Real::of(mpfr_erfc, -x / sqrt(2)); }},
      {"elu",
       [](X x, DataType type) { return x < 0 ? option(1.7, type) * Real::of(mpfr_expm1, x) : x; },
       EluOptions{1.7}},
      {"leakyRelu", [](X x, DataType type) { return x < 0 ? option(0.01, type) * x : x; }},
      {"linear", [](X x, DataType type) { return option(0.3, type) * x + -1.5; },
       LinearOptions{0.3, -1.5}},
      {"hardSigmoid",
       [](X x, DataType type) { return clamped(option(0.2, type) * x + 0.5, 0, 1); }},
      {"hardSwish", [](X x, DataType) { return x < -3 ? -0.0 : x * clamped(x + 3, 0, 6) / 6; }},
  };
}

void expectUnariesOn(const Tensor& x) {
  for (const Unary& unary : unaries()) {
    expectRounded(
        resultOf(unary.name, {x}, unary.options),
        [&](std::int64_t i) { return unary.formula(at(x, i), x.dataType()); }, unary.name);
  }
}

TEST(Oracle, AgreesOnEveryFloat16InputOfEveryUnaryOperator) {
  const mpfr_prec_t usual = std::exchange(Real::precision, 128);  // Ample for 11 bits, and quick.
  expectUnariesOn(generate({.kind = Recipe::kPatterns}, {kF16, {65536}}));
  Real::precision = usual;
}

/// Data of each kind that is hard to round: huge and subnormal, cancelling, and on ties.
std::vector<Recipe> hardRecipes(DataType type) {
  const Number unit = type == kF32 ? 0x1p-24 : 0x1p-11;
  const Number least = smallest(type);
  return {{},
          {.kind = Recipe::kMagnitudes},
          {.kind = Recipe::kMagnitudes, .min = least, .max = smallestNormal(type) * 4},
          {.kind = Recipe::kCancelling},
          {.kind = Recipe::kIntegers, .min = -2 / std::sqrt(unit), .max = 2 / std::sqrt(unit)},
          {.kind = Recipe::kChoice,
           .values = {1, -1, 0.5, 3, 1 + 2 * unit, unit, -unit, 3 * unit, unit * unit, least,
                      -least, 0}}};
}

/// Makes tensors of one kind of hard data, each with another seed.
using Maker = std::function<Tensor(Shape)>;

void forEachKindOfData(const std::function<void(const Maker&, DataType)>& check) {
  std::uint64_t seed = 0;
  for (const DataType type : {kF32, kF16}) {
    for (Recipe recipe : hardRecipes(type)) {
      SCOPED_TRACE(Recipe::kKindNames.at(recipe.kind));
      const auto make = [&](Shape shape) {
        recipe.seed = ++seed;
        return generate(recipe, {type, std::move(shape)});
      };
      check(make, type);
    }
  }
}

TEST(Oracle, AgreesOnHardInputsOfElementwiseOperators) {
  forEachKindOfData([](const Maker& make, DataType type) {
    if (type == kF32) expectUnariesOn(make({200}));
    const Tensor a = make({1000});
    const Tensor b = make({1000});
    using Binary = int (*)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t);
    for (const auto& op : std::map<std::string_view, Binary>{{"add", mpfr_add},
                                                             {"sub", mpfr_sub},
                                                             {"mul", mpfr_mul},
                                                             {"div", mpfr_div},
                                                             {"pow", mpfr_pow}}) {
      expectRounded(
          resultOf(op.first, {a, b}),
          [&](std::int64_t i) { return Real::of(op.second, at(a, i), at(b, i)); }, op.first);
    }
    expectRounded(
        resultOf("prelu", {a, b}),
        [&](std::int64_t i) { return at(a, i) < 0 ? at(a, i) * at(b, i) : at(a, i); }, "prelu");
    for (const double exponent : {2.0, 3.0, 1.5, -2.0}) {
      expectRounded(
          resultOf("pow", {a, listOf(type, {exponent})}),
          [&](std::int64_t i) { return Real::of(mpfr_pow, at(a, i), Real(exponent)); }, "pow");
    }
  });
}

TEST(Oracle, AgreesOnHardMultiplyAdds) {
  forEachKindOfData([](const Maker& make, DataType type) {
    const Tensor x = make({100});
    const Tensor options = make({20});
    for (std::int64_t k = 0; k < options.size(); k += 2) {
      const LinearOptions line = {static_cast<double>(options.get(k)),
                                  static_cast<double>(options.get(k + 1))};
      expectRounded(
          resultOf("linear", {x}, line),
          [&](std::int64_t i) { return at(options, k) * at(x, i) + at(options, k + 1); }, "linear");
    }
    // The product is a tie, and the addend is too small for a double to keep.
    const double step = type == kF32 ? 0x1p-12 : 0x1p-5;
    const Tensor factor = listOf(type, {1024 * (1 + (type == kF32 ? step : step / 2))});
    for (const double nudge : {-0x1p-24, 0x1p-24, type == kF32 ? 0x1p-100 : 0.0}) {
      expectRounded(
          resultOf("linear", {factor}, LinearOptions{1 + step, nudge}),
          [&](std::int64_t i) { return Real(1 + step) * at(factor, i) + nudge; }, "linear");
    }
  });
}

TEST(Oracle, AgreesOnHardQuantization) {
  forEachKindOfData([](const Maker& make, DataType type) {
    const Tensor x = make({500});
    const Tensor scales =
        resultOf("clamp", {resultOf("abs", {make({500})})}, ClampOptions{smallest(type)});
    const Tensor zeros =
        generate({.kind = Recipe::kMagnitudes, .seed = 1}, {DataType::Int32, {500}});
    const Tensor steps = resultOf("quantizeLinear", {x, scales, zeros});
    for (std::int64_t i = 0; i < x.size(); ++i) {
      const Real truth = clamped(Real::of(mpfr_rint, at(x, i) / at(scales, i)) + at(zeros, i),
                                 INT32_MIN, INT32_MAX);
      ASSERT_FALSE(truth < at(steps, i) || at(steps, i) < truth) << i;
    }
    expectRounded(
        resultOf("dequantizeLinear", {steps, scales, zeros}),
        [&](std::int64_t i) { return (at(steps, i) - at(zeros, i)) * at(scales, i); },
        "dequantizeLinear");
  });
}

Real squared(const Real& x) { return x * x; }
Real meanOf(const Reals& x) { return sum(x) / static_cast<double>(x.size()); }

TEST(Oracle, AgreesOnHardReductions) {
  using X = const Reals&;
  const std::map<std::string_view, std::function<Real(X)>> formulas = {
      {"reduceSum", sum},
      {"reduceMean", meanOf},
      {"reduceL1", [](X x) { return sum(each(x, abs)); }},
      {"reduceSumSquare", [](X x) { return dot(x, x); }},
      {"reduceL2", [](X x) { return sqrt(dot(x, x)); }},
      {"reduceLogSum", [](X x) { return log(sum(x)); }},
      {"reduceProduct",
       [](X x) { return std::accumulate(x.begin(), x.end(), Real(1), std::multiplies{}); }},
      {"reduceLogSumExp", [](X x) {
         const Real peak = *std::max_element(x.begin(), x.end());
         return peak + log(sum(each(x, [&](const Real& item) { return exp(item - peak); })));
       }}};
  forEachKindOfData([&](const Maker& make, DataType /*type*/) {
    const Tensor x = make({40, 6});
    const auto row = [&](std::int64_t i) { return elementsOf(x, i * 6, 6); };
    for (const auto& op : formulas) {
      expectRounded(
          resultOf(op.first, {x}, ReduceOptions{.axes = {{1}}}),
          [&](std::int64_t i) { return op.second(row(i)); }, op.first);
    }
    expectRounded(
        resultOf("cumulativeSum", {x}, CumulativeSumOptions{.axis = 1}),
        [&](std::int64_t i) { return sum(elementsOf(x, i / 6 * 6, i % 6 + 1)); }, "cumulativeSum");
    const Tensor image({x.dataType(), {1, 1, 40, 6}}, x.values());
    const Pool2dOptions window = {.windowDimensions = {{1, 6}}};
    expectRounded(
        resultOf("averagePool2d", {image}, window), [&](std::int64_t i) { return meanOf(row(i)); },
        "averagePool2d");
    expectRounded(
        resultOf("l2Pool2d", {image}, window),
        [&](std::int64_t i) { return sqrt(dot(row(i), row(i))); }, "l2Pool2d");
    // Six columns to two: the centres of the new pixels fall on columns 1 and 4. Rows are halved.
    expectRounded(
        resultOf("resample2d", {image},
                 Resample2dOptions{.mode = Interpolation::Linear, .sizes = {{20, 2}}}),
        [&](std::int64_t i) { return meanOf(elementsOf(x, i / 2 * 12 + 1 + i % 2 * 3, 2, 6)); },
        "resample2d");
  });
}

TEST(Oracle, AgreesOnHardNormalizations) {
  forEachKindOfData([](const Maker& make, DataType type) {
    constexpr std::int64_t kWidth = 8;
    const Tensor x = make({kWidth, kWidth});
    const Tensor scale = make({kWidth});
    const Tensor bias = make({kWidth});
    const Real epsilon = option(1e-5, type);
    const auto standardized = [&](std::int64_t i) {
      const Reals row = elementsOf(x, i / kWidth * kWidth, kWidth);
      const Reals deviations = each(row, [&](const Real& item) { return item - meanOf(row); });
      return deviations[i % kWidth] / sqrt(meanOf(each(deviations, squared)) + epsilon);
    };
    expectRounded(
        resultOf("layerNormalization", {x, scale, bias}),
        [&](std::int64_t i) {
          return standardized(i) * at(scale, i % kWidth) + at(bias, i % kWidth);
        },
        "layerNormalization");
    expectRounded(
        resultOf("instanceNormalization",
                 {Tensor({type, {1, kWidth, 2, kWidth / 2}}, x.values()), scale, bias}),
        [&](std::int64_t i) {
          return standardized(i) * at(scale, i / kWidth) + at(bias, i / kWidth);
        },
        "instanceNormalization");
    const Tensor mean = make({kWidth});
    const Tensor variance = resultOf("abs", {make({kWidth})});
    expectRounded(
        resultOf("batchNormalization", {x, mean, variance, scale, bias}),
        [&](std::int64_t i) {
          const std::int64_t c = i % kWidth;
          return (at(x, i) - at(mean, c)) / sqrt(at(variance, c) + epsilon) * at(scale, c) +
                 at(bias, c);
        },
        "batchNormalization");
    expectRounded(
        resultOf("softmax", {x}, SoftmaxOptions{1}),
        [&](std::int64_t i) {
          const Reals row = elementsOf(x, i / kWidth * kWidth, kWidth);
          return 1 / sum(each(row, [&](const Real& item) { return exp(item - at(x, i)); }));
        },
        "softmax");
  });
}

TEST(Oracle, AgreesOnHardProducts) {
  forEachKindOfData([](const Maker& make, DataType type) {
    constexpr std::int64_t kSide = 24;
    constexpr std::int64_t kDepth = 10;
    const Tensor a = make({kSide, kDepth});
    const Tensor b = make({kDepth, kSide});
    const Tensor c = make({kSide});
    const auto product = [&](std::int64_t i) {
      return dot(elementsOf(a, i / kSide * kDepth, kDepth),
                 elementsOf(b, i % kSide, kDepth, kSide));
    };
    expectRounded(resultOf("matmul", {a, b}), product, "matmul");
    expectRounded(
        resultOf("gemm", {a, b, c}, GemmOptions{.alpha = 0.3, .beta = -2}),
        [&](std::int64_t i) { return option(0.3, type) * product(i) + -2 * at(c, i % kSide); },
        "gemm");
    // As 1 x 1 convolutions, both are the same product.
    const Tensor image({type, {1, 1, kSide, kDepth}}, a.values());
    const auto biased = [&](std::int64_t i) { return product(i) + at(c, i % kSide); };
    expectRounded(resultOf("conv2d", {image, Tensor({type, {1, 1, kDepth, kSide}}, b.values()), c},
                           Conv2dOptions{.inputLayout = InputLayout::Nhwc,
                                         .filterLayout = FilterLayout::Hwio}),
                  biased, "conv2d");
    expectRounded(
        resultOf("convTranspose2d", {image, Tensor({type, {kDepth, kSide, 1, 1}}, b.values()), c},
                 ConvTranspose2dOptions{.inputLayout = InputLayout::Nhwc}),
        biased, "convTranspose2d");
  });
}

TEST(Oracle, AgreesOnHardCells) {
  forEachKindOfData([](const Maker& make, DataType /*type*/) {
    constexpr std::int64_t kUnits = 3;
    constexpr std::int64_t kBatch = 4;
    // A gate beyond about 800 is 1 to the oracle's precision, which would hide a broken tie.
    const auto modest = [&](Shape shape) {
      return resultOf("clamp", {make(std::move(shape))}, ClampOptions{-4, 4});
    };
    const Tensor x = modest({kBatch, kUnits});
    const Tensor hidden = modest({kBatch, kUnits});
    const Tensor cell = make({kBatch, kUnits});
    Tensor weight = modest({4 * kUnits, kUnits});
    Tensor recurrent = modest({4 * kUnits, kUnits});
    const auto part = [&](const Tensor& state, const Tensor& matrix, std::int64_t gate,
                          std::int64_t i) {
      return dot(elementsOf(state, i / kUnits * kUnits, kUnits),
                 elementsOf(matrix, (gate * kUnits + i % kUnits) * kUnits, kUnits));
    };
    const auto gate = [&](std::int64_t number, std::int64_t i) {
      return part(x, weight, number, i) + part(hidden, recurrent, number, i);
    };
    const auto newCell = [&](std::int64_t i) {
      return sigmoid(gate(2, i)) * at(cell, i) + sigmoid(gate(0, i)) * tanh(gate(3, i));
    };
    const auto lstm =
        resultsOf("lstmCell", {x, weight, recurrent, hidden, cell}, LstmCellOptions{kUnits});
    expectRounded(
        lstm[0], [&](std::int64_t i) { return sigmoid(gate(1, i)) * tanh(newCell(i)); },
        "lstmCell");
    expectRounded(lstm[1], newCell, "lstmCell's cell state");

    weight = modest({3 * kUnits, kUnits});
    recurrent = modest({3 * kUnits, kUnits});
    expectRounded(
        resultOf("gruCell", {x, weight, recurrent, hidden}, GruCellOptions{kUnits}),
        [&](std::int64_t i) {
          const Real z = sigmoid(gate(0, i));
          const Real n =
              tanh(part(x, weight, 2, i) + sigmoid(gate(1, i)) * part(hidden, recurrent, 2, i));
          return z * at(hidden, i) + (1 - z) * n;
        },
        "gruCell");
  });
}

}  // namespace
}  // namespace nnconform::oracle
