// Lowerings on attributes that float16 cannot hold, and on signs and sizes at which a simpler
// formula is wrong. The expected values come from ONNX's formulas, evaluated in `long double`.

#include <cmath>

#include "opset/onnx/tests/model_file.h"

namespace nnconform {
namespace {

using testing::ElementsAre;

class ImportValues : public ModelFile {
 protected:
  /// The first output of `graph`, given the values of each input.
  std::vector<Number> evaluate(const std::string& graph,
                               const std::vector<std::vector<Number>>& values,
                               int opset = 24) const {
    const Graph loaded = load(parse(graph, opset));
    std::vector<Tensor> inputs;
    inputs.reserve(loaded.inputs.size());
    for (const Port& port : loaded.inputs) {
      inputs.emplace_back(loaded.descriptor(port.operand), values.at(inputs.size()));
    }
    return reference::evaluate(loaded, inputs).front().values();
  }

  Number evaluateUnary(std::string_view type, std::string_view node, Number x) const {
    return evaluate(fmt::format("g ({0}[1] x) => ({0}[1] y) {{ y = {1} }}", type, node), {{x}})
        .at(0);
  }

  static Number roundToFloat16(Number x) { return castNumber(x, DataType::Float16); }
};

TEST_F(ImportValues, RoundsOnlyTheResultToFloat16) {
  struct Sample {
    const char* node;
    Number x;
    Number expected;
  };
  const Number aboveThreshold = roundToFloat16(0.3);  // 0.30005.
  for (const auto& [node, x, expected] : std::initializer_list<Sample>{
           {"LeakyRelu<alpha = 0.00000001>(x)", -60000, -60000e-8},
           {"LeakyRelu<alpha = 100000.0>(x)", -0.25, -25000},
           {"Elu<alpha = 100000.0>(x)", -0.25, 1e5 * std::expm1(-0.25L)},
           {"Selu<alpha = 100000.0, gamma = 0.00001>(x)", -1, std::expm1(-1.0L)},
           {"Celu<alpha = 100000.0>(x)", -2, 1e5 * std::expm1(-2e-5L)},
           {"HardSigmoid<alpha = 0.00000001, beta = 0.0>(x)", 60000, 60000e-8},
           {"Swish<alpha = 0.00000001>(x)", 60000, 60000 / (1 + std::exp(-60000e-8L))},
           {"ThresholdedRelu<alpha = 0.3>(x)", aboveThreshold, aboveThreshold},
           {"Shrink<lambd = 0.3, bias = 0.3>(x)", aboveThreshold, aboveThreshold - 0.3F},
           {"Mean(x, x, x)", 60000, 60000},
           {"Mish(x)", -17, -17 * std::tanh(std::log1p(std::exp(-17.0L)))},
           {R"(Gelu<approximate = "tanh">(x))", -4,
            -2 * (1 + std::tanh(std::sqrt(2 / M_PI) * (-4 - 0.044715L * 64)))}}) {
    EXPECT_EQ(evaluateUnary("float16", node, x), roundToFloat16(expected)) << node;
  }
}

TEST_F(ImportValues, StaysInFloat16WhereThatHoldsTheAttributes) {
  const auto model = parse(R"(g (float16[2, 2] x) => (float16[2, 2] y) {
    product = Gemm<alpha = 0.5, beta = 2.0>(x, x, x)
    y = LeakyRelu<alpha = 0.25>(product) })");
  EXPECT_THAT(operatorsOf(load(model)), ElementsAre("gemm", "leakyRelu"));
}

TEST_F(ImportValues, DoesNotOverflowInsideAFloat16Formula) {
  EXPECT_THAT(
      evaluate("g (float16[2] x) => (float16[2] y) { y = LpNormalization(x) }", {{48000, 64000}}),
      ElementsAre(roundToFloat16(0.6), roundToFloat16(0.8)));
  EXPECT_THAT(evaluate(R"(g (float16[1, 1, 2] x) => (float16[1, 1, 1] y) {
                            y = LpPool<p = 4, kernel_shape = [2]>(x) })",
                       {{1000, 0}}),
              ElementsAre(1000));
  EXPECT_THAT(evaluate(R"(g (float16[2, 1] x, int64[2] labels) => (float16 y) {
                            y = NegativeLogLikelihoodLoss(x, labels) })",
                       {{-60000}, {0}}),
              ElementsAre(60000));
}

TEST_F(ImportValues, ScalesAFloat16GemmByUnroundedAttributes) {
  const auto evaluateGemm = [&](const char* attributes, Number a, Number c) {
    return evaluate(fmt::format(R"(g (float16[1, 1] a, float16[1, 1] c) => (float16[1, 1] y) {{
                                     y = Gemm<{}>(a, a, c) }})",
                                attributes),
                    {{a}, {c}});
  };
  EXPECT_THAT(evaluateGemm("alpha = 0.00000001", 60000, 0), ElementsAre(36));
  EXPECT_THAT(evaluateGemm("beta = 131072.0", 0, 0.25), ElementsAre(32768));
  EXPECT_THAT(evaluateGemm("beta = 0.0", 3, NAN), ElementsAre(9));
}

TEST_F(ImportValues, ComputesCeluForEitherSignOfAlpha) {
  for (const Number alpha : {-2.0, -0.5, 0.5, 2.0}) {
    for (const Number x : {-8.0, -1.0, -0x1p-30, 0.0, 1.0, 1e30}) {
      const Number expected = x > 0 ? x : alpha * std::expm1(x / alpha);
      const Number y = evaluateUnary("float", fmt::format("Celu<alpha = {:.1f}>(x)", alpha), x);
      EXPECT_LE(std::abs(y - expected), std::abs(expected) * 0x1p-22) << alpha << ", " << x;
    }
  }
}

TEST_F(ImportValues, RaisesToAnExponentThatTheBaseTypeCannotHold) {
  const auto evaluatePow = [&](const char* baseType, const char* exponentType, Number base,
                               Number exponent) {
    return evaluate(fmt::format("g ({0}[1] a, {1}[1] b) => ({0}[1] y) {{ y = Pow(a, b) }}",
                                baseType, exponentType),
                    {{base}, {exponent}})
        .at(0);
  };
  for (const char* baseType : {"float", "float16"}) {
    for (const Number odd : {2049.0L, 0x1p24L + 1, -0x1p24L - 1, 0x1p62L + 1}) {
      EXPECT_EQ(evaluatePow(baseType, "int64", -1, odd), -1);
      EXPECT_EQ(evaluatePow(baseType, "int64", -1, odd + 1), 1);
    }
    EXPECT_EQ(evaluatePow(baseType, "int32", -2, INT32_MAX), -INFINITY);
    EXPECT_EQ(evaluatePow(baseType, "int32", -2, -3), -0.125);
  }
  const Number base = 1 + 0x1p-23L;
  const Number exponent = 0x1p29L + 31;  // Rounding it to float32 changes the power by 31 ULP.
  const Number ratio = evaluatePow("float", "int32", base, exponent) / std::pow(base, exponent);
  EXPECT_LE(std::abs(ratio - 1), 0x1p-22);
  EXPECT_EQ(evaluatePow("int32", "int64", 0, 0x1p32L), 0);
}

TEST_F(ImportValues, ShiftsByTheWholeWidthToZero) {
  const auto evaluateShift = [&](const char* direction) {
    return evaluate(fmt::format(R"(g (uint8[4] x, uint8[4] bits) => (uint8[4] y) {{
                                     y = BitShift<direction = "{}">(x, bits) }})",
                                direction),
                    {{255}, {0, 7, 8, 200}});
  };
  EXPECT_THAT(evaluateShift("LEFT"), ElementsAre(255, 128, 0, 0));
  EXPECT_THAT(evaluateShift("RIGHT"), ElementsAre(255, 1, 0, 0));
}

// The counts and the last values are ONNX Runtime 1.26's.
TEST_F(ImportValues, CountsARangeAsShapeInferenceDoes) {
  const auto evaluateRange = [&](const char* start, const char* limit, const char* delta) {
    return evaluate(fmt::format(R"(g () => (float[n] y)
                                     <float a = {{{}}}, float b = {{{}}}, float c = {{{}}}> {{
                                     y = Range(a, b, c) }})",
                                start, limit, delta),
                    {});
  };
  const std::vector<Number> hundredths = evaluateRange("0.0", "1.0", "0.01");
  EXPECT_EQ(hundredths.size(), 101);
  EXPECT_EQ(hundredths.back(), 0.9999993443489075F);
  EXPECT_EQ(evaluateRange("0.0", "0.3", "0.1").size(), 4);
  EXPECT_THAT(evaluateRange("1.0", "-1.0", "-0.75"), ElementsAre(1, 0.25, -0.5));
}

class ImportAttention : public ImportValues {
 protected:
  /// Two queries of `query` attend to the keys 0 and `key`, whose values are 2 and 4.
  std::vector<Number> attend(const char* type, const std::string& node, Number query, Number key,
                             const char* extraInput = "float extra",
                             const std::vector<Number>& extraValues = {0}, int opset = 24) const {
    return evaluate(
        fmt::format("g ({0}[1, 1, 2, 1] q, {0}[1, 1, 2, 1] k, {0}[1, 1, 2, 1] v, {1}) => "
                    "({0}[1, 1, 2, 1] y) {{ y = {2} }}",
                    type, extraInput, node),
        {{query}, {0, key}, {2, 4}, extraValues}, opset);
  }
};

TEST_F(ImportAttention, GivesZerosForARowWhoseKeysAreAllMasked) {
  const std::string masked = "Attention(q, k, v, mask)";
  EXPECT_THAT(attend("float", masked, 0, 0, "bool[2, 2] mask", {0, 0, 1, 1}), ElementsAre(0, 3));
  EXPECT_THAT(
      attend("float16", masked, 0, 0, "float16[2, 2] mask", {-INFINITY, 0, -INFINITY, -INFINITY}),
      ElementsAre(4, 0));
  EXPECT_THAT(attend("float", "Attention<is_causal = 1>(q, k, v, mask)", 0, 0, "bool[2, 2] mask",
                     {0, 1, 0, 1}),
              ElementsAre(0, 4));
  EXPECT_THAT(attend("float", "Attention(q, k, v, , , , counts)", 0, 0, "int64[1] counts", {0}),
              ElementsAre(0, 0));
}

TEST_F(ImportAttention, BroadcastsAMaskAlongTheKeysOnlyInOpset23) {
  for (const auto& [opset, expected] : {std::pair(23, 3), std::pair(24, 2)}) {
    EXPECT_THAT(attend("float", "Attention(q, k, v, mask)", 0, 0, "bool[2, 1] mask", {1}, opset),
                ElementsAre(expected, expected));
  }
}

TEST_F(ImportAttention, TakesAnyScaleAndSoftcap) {
  EXPECT_THAT(attend("float", "Attention<scale = -4.0>(q, k, v)", 10, 10), ElementsAre(2, 2));
  EXPECT_THAT(attend("float", "Attention<softcap = -0.5>(q, k, v)", 10, 10), ElementsAre(4, 4));
  EXPECT_THAT(attend("float16", "Attention<softcap = 100000.0>(q, k, v)", 10, 10),
              ElementsAre(4, 4));
  EXPECT_THAT(attend("float16", "Attention<scale = 10000000000.0>(q, k, v)", 0x1p-12, 0x1p-12),
              ElementsAre(4, 4));
}

}  // namespace
}  // namespace nnconform
