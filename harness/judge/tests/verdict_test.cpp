
#include "harness/judge/tests/judging.h"
#include "opset/operators/convolution.h"
#include "opset/operators/pooling.h"
#include "opset/operators/reduction.h"
#include "opset/operators/resample.h"
#include "testcases/case_file.h"

namespace nnconform {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;

void expectRecorded(const std::filesystem::path& file, Status status) {
  if (!exists(file)) GTEST_SKIP() << file << " is not there";
  for (const CaseEntry& entry : readCaseFile(file)) {
    const Case test = entry.load();
    std::vector<Tensor> outputs;
    outputs.reserve(test.expected.size());
    for (const ExpectedOutput& output : test.expected) outputs.push_back(output.values.value());
    const Verdict verdict = verdictOn(test, outputs);
    EXPECT_EQ(verdict.status, status) << test.name << ": " << toString(verdict);
  }
}

TEST(Corpus, HonestOutputsPass) {
  expectRecorded("../shared/corpus/verdicts/honest.json", Status::Pass);
  expectRecorded("../shared/regressions/verdicts/must-pass.json", Status::Pass);
}
TEST(Corpus, FaultyOutputsFail) {
  expectRecorded("../shared/corpus/verdicts/faulty.json", Status::Fail);
  expectRecorded("../shared/regressions/verdicts/must-fail.json", Status::Fail);
}

TEST(ExactData, ShowsADroppedTermAtAnyLengthAndInFloat16) {
  std::vector<Number> terms(20000, 0);
  for (std::size_t i = 0; i < terms.size(); i += 7) terms[i] = i % 2 == 0 ? 1 : -1;
  const Case test = caseOf("reduceSum", {listOf(kF16, terms)});
  EXPECT_EQ(statusOf(test, {0}), Status::Pass);
  EXPECT_EQ(statusOf(test, {1}), Status::Fail);
}

TEST(Noise, AllowsTheWorstSoundOrderOnData) {
  // Alternating terms make two lanes far noisier than one.
  Tensor x = randomTensor(kF32, {32, 16384}, 3, 0.5, 1);
  for (std::int64_t i = 0; i < x.size(); ++i)
    x.set(i, x.get(i - i % 16384) * (i % 2 == 0 ? 1 : -0.999));
  const Case test = caseOf("reduceSum", {x}, ReduceOptions{.axes = {{1}}});
  for (const int lanes : {1, 2, 6, 32}) {
    EXPECT_EQ(verdictOn(test, emulateCase(test, {.order = {.lanes = lanes}}), "strict").status,
              Status::Pass)
        << lanes;
  }
}

TEST(Alternatives, PassUnderDefaultWithANoteAndFailUnderStrictWithADiagnosis) {
  const Case tiny = caseOf("mul", {listOf(kF32, {0x1p-149}), listOf(kF32, {0x1p126})});
  EXPECT_THAT(verdictOn(tiny, {listOf(kF32, {0})}).notes, Contains("flushes subnormals to zero"));
  const Verdict flushed = verdictOn(tiny, {listOf(kF32, {0})}, "strict");
  EXPECT_THAT(flushed.diagnoses, Contains("flushes subnormals to zero"));
  EXPECT_EQ(flushed.authority, Authority::Ruling);

  const Case product = makeProductCase(kF16, 8, 64);
  const auto narrow = emulateCase(product, {.narrow = true});
  EXPECT_THAT(verdictOn(product, narrow).notes, Contains(HasSubstr("accumulates in float16")));
  EXPECT_THAT(verdictOn(product, narrow, "strict").diagnoses, Contains("accumulates in float16"));
  EXPECT_THAT(verdictOn(product, emulateCase(product, {})).notes, IsEmpty());
}

TEST(Alternatives, AFlushingExponentialMayDropASubnormalTerm) {
  // e^x is 0.74 x 2^-125, and the 0.26 x 2^-125 that a polynomial takes off is subnormal.
  const Case test = caseOf("exp", {listOf(kF32, {-86.94483})});
  EXPECT_EQ(statusOf(test, {0x1p-125}), Status::Pass);
  EXPECT_EQ(statusOf(test, {0x1p-125}, "strict"), Status::Fail);
  EXPECT_EQ(statusOf(test, {0x1p-124}), Status::Fail);
  EXPECT_EQ(statusOf(caseOf("exp", {listOf(kF32, {-200})}), {0x1p-126}), Status::Fail);
}

TEST(Alternatives, AnIntegerInterpolationMayTruncateAFloatThatFellShort) {
  const Case test = caseOf("resample2d", {Tensor({DataType::Int8, {1, 1, 1, 2}}, {-40, 35})},
                           Resample2dOptions{.mode = Interpolation::Linear, .sizes = {{1, 6}}});
  EXPECT_EQ(statusOf(test, {-40, -40, -15, 9, 35, 35}), Status::Pass);
  EXPECT_EQ(statusOf(test, {-40, -40, -15, 9, 35, 35}, "strict"), Status::Fail);
  EXPECT_EQ(statusOf(test, {-40, -40, -15, 8, 35, 35}), Status::Fail);
  const Case doubled = caseOf("resample2d", {Tensor({DataType::Int8, {1, 1, 1, 2}}, {0, 40})},
                              Resample2dOptions{.mode = Interpolation::Linear, .scales = {1, 2}});
  EXPECT_EQ(statusOf(doubled, {0, 9, 30, 40}), Status::Fail);
}

TEST(Alternatives, AreSetsAndNotIntervals) {
  const Case ties = caseOf("argMax", {listOf(kF32, {7, 1, 7})}, ArgMinMaxOptions{});
  EXPECT_EQ(statusOf(ties, {2}), Status::Pass);
  EXPECT_EQ(statusOf(ties, {1}), Status::Fail);
  EXPECT_EQ(statusOf(ties, {2}, "strict"), Status::Fail);

  const Case scatter =
      caseOf("scatterElements", {listOf(kF32, {0}), listOf(kI32, {0, -1}), listOf(kF32, {1, 4})});
  EXPECT_EQ(statusOf(scatter, {1}), Status::Pass);
  for (const Number other : {0, 2, 5}) EXPECT_EQ(statusOf(scatter, {other}), Status::Fail);

  const Case search = caseOf("reduceMax", {listOf(kF32, {5, NAN, 3})});
  EXPECT_EQ(statusOf(search, {5}), Status::Pass);
  EXPECT_EQ(statusOf(search, {3}), Status::Fail);

  const Case overflow = caseOf("add", {listOf(kI32, {INT32_MAX, 1}), listOf(kI32, {1, 1})});
  EXPECT_EQ(statusOf(overflow, {INT32_MAX, 2}), Status::Pass);
  EXPECT_EQ(statusOf(overflow, {0, 2}), Status::Fail);

  const Case byZero = caseOf("div", {listOf(kI32, {1, 7}), listOf(kI32, {0, 2})});
  EXPECT_EQ(statusOf(byZero, {-99, 3}), Status::Pass);
  EXPECT_EQ(statusOf(byZero, {0, 4}), Status::Fail);
}

TEST(Alternatives, BothZerosAreFollowedThroughADivision) {
  const Case test = caseOf({listOf(kF32, {-0.0})}, [](const auto& x) {
    return nnconform::apply("reciprocal", {nnconform::apply("relu", x)});
  });
  EXPECT_EQ(statusOf(test, {-INFINITY}), Status::Pass);
  EXPECT_EQ(statusOf(test, {-INFINITY}, "strict"), Status::Fail);
  EXPECT_EQ(statusOf(test, {1e38}), Status::Fail);
  EXPECT_EQ(statusOf(caseOf("neg", {listOf(kF32, {0})}), {0}), Status::Fail);
}

TEST(Overflow, InsideAFloat16FormulaFails) {
  const Case pool = caseOf("l2Pool2d", {Tensor({kF16, {1, 1, 1, 2}}, {300, 400})});
  EXPECT_EQ(statusOf(pool, {INFINITY}), Status::Fail);
  EXPECT_EQ(statusOf(caseOf("reduceMean", {listOf(kF16, {40000, 49984})}), {INFINITY}),
            Status::Fail);
  EXPECT_EQ(statusOf(caseOf("reduceLogSumExp", {listOf(kF32, {100})}), {INFINITY}), Status::Fail);
  EXPECT_EQ(statusOf(caseOf("softplus", {listOf(kF16, {12})}), {INFINITY}), Status::Fail);
  EXPECT_EQ(statusOf(caseOf("hardSwish", {listOf(kF16, {11000})}), {INFINITY}), Status::Fail);
  EXPECT_EQ(statusOf(caseOf("layerNormalization", {Tensor({kF16, {1, 2}}, {-300, 300})}), {0, 0}),
            Status::Fail);
}

TEST(Failure, ShowsTheWorstElementsWithTheirInputs) {
  const Case test = caseOf("add", {Tensor({kF32, {2, 2}}, {1, 2, 3, 4}), listOf(kF32, {10, 20})});
  const Verdict verdict = verdictOn(test, {Tensor({kF32, {2, 2}}, {11, 22.5, 99, 24})});
  EXPECT_EQ(toString(verdict),
            "fail: 2 of 4 elements are not allowed\n"
            "  { 1, 0 } (a = 3, b = 10) is 99, true 13, allowed 13\n"
            "  { 0, 1 } (a = 2, b = 20) is 22.5, true 22, allowed 22");
  EXPECT_EQ(verdict.authority, Authority::Wpt);
  EXPECT_THAT(verdict.errorMap.percentWrong, testing::ElementsAre(0, 100, 100, 0));
  EXPECT_THAT(verdict.diagnoses, IsEmpty());
  EXPECT_EQ(verdictOn(caseOf("abs", {listOf(kI32, {-1})}), {listOf(kI32, {-1})}).authority,
            Authority::Specification);
}

TEST(Pass, ShowsTheWorstErrorAndItsShareOfTheAllowance) {
  const Verdict verdict = verdictOn(caseOf("sqrt", {listOf(kF32, {2.25, 9})}),
                                    {listOf(kF32, {1.5 + 0x1p-23, 3})}, "strict");
  EXPECT_EQ(verdict.worstUlps, 1);
  EXPECT_EQ(verdict.allowanceUsed, 0.25);
}

TEST(Diagnosis, NamesTruncationTailsBordersAndUnwrittenElements) {
  const Case sum = caseOf("add", {randomTensor(kF32, {67}, 1), randomTensor(kF32, {67}, 2, 3, 9)});
  EXPECT_THAT(verdictOn(sum, emulateCase(sum, {.truncates = true}), "strict").diagnoses,
              testing::ElementsAre("truncates where it should round to nearest"));
  std::vector<Tensor> outputs = referenceOn(sum);
  std::ranges::fill(outputs[0].bytes().last(12), std::byte{0x5a});
  EXPECT_THAT(verdictOn(sum, outputs).diagnoses,
              testing::ElementsAre("never writes 3 of the elements",
                                   "is wrong only in the last 3 elements"));

  // Padding counted in the divisor.
  const Tensor image({kF32, {1, 1, 9, 9}}, {1});
  const Case pool = caseOf("averagePool2d", {image},
                           Pool2dOptions{.windowDimensions = {{3, 3}}, .padding = {1, 1, 1, 1}});
  const Case blur = caseOf("conv2d", {image, Tensor({kF32, {1, 1, 3, 3}}, {1 / 9.0L})},
                           Conv2dOptions{.padding = {1, 1, 1, 1}});
  EXPECT_THAT(verdictOn(pool, referenceOn(blur)).diagnoses,
              testing::ElementsAre("is wrong only on the borders of the image"));
}

TEST(Distance, WptTakesTheZerosAsEqualAndExactDoesNot) {
  const Case test = caseOf("relu", {listOf(kF32, {-1})});
  EXPECT_EQ(statusOf(test, {-0.0}, "wpt"), Status::Pass);
  EXPECT_EQ(statusOf(test, {-0.0}, "exact"), Status::Fail);
  const Case nan = caseOf("sqrt", {listOf(kF16, {-1})});
  EXPECT_EQ(statusOf(nan, {INFINITY}, "wpt"), Status::Fail);
}

TEST(Distance, WptUsesTheFilesValuesAndTheOthersWarnOfThem) {
  Case test = caseOf("relu", {listOf(kF32, {2})});
  test.expected = {{{kF32, {1}}, listOf(kF32, {3})}};
  const std::vector<Tensor> right = referenceOn(test);
  EXPECT_EQ(Judge(profileNamed("wpt"), test).judge(right).status, Status::Fail);
  const Verdict verdict = Judge(profileNamed("default"), test).judge(right);
  EXPECT_EQ(verdict.status, Status::Pass);
  EXPECT_THAT(verdict.notes, Contains(HasSubstr("own expected values would not pass")));
}

/// dequantizeLinear, matmul and quantizeLinear, as an NPU would run them.
class QuantizedProduct : public testing::Test {
 protected:
  static constexpr std::int64_t kSide = 64;
  static constexpr float kIn = 0.02F;
  static constexpr float kOut = 0.093F;

  /// `rescale` makes an output step of an integer sum and the real multiplier.
  Verdict verdictOf(const std::function<double(double, double)>& rescale,
                    const std::string& profile = "default") const {
    const std::vector<Tensor>& x = *test_.inputs;
    Tensor y({DataType::Int8, {kSide, kSide}});
    for (std::int64_t i = 0; i < y.size(); ++i) {
      Number sum = 0;
      for (std::int64_t k = 0; k < kSide; ++k)
        sum += x[0].get(i / kSide * kSide + k) * x[1].get(k * kSide + i % kSide);
      y.set(i, rescale(static_cast<double>(sum), double{kIn} * kIn / kOut));
    }
    return verdictOn(test_, {y}, profile);
  }

  static double withBits(double multiplier, int bits) {
    return reference::Format{bits, 0x1p-126, 1}.nearest(multiplier);
  }

 private:
  const Case test_ = caseOf(
      {randomTensor(DataType::Int8, {kSide, kSide}, 1, -60, 60),
       randomTensor(DataType::Int8, {kSide, kSide}, 2, -60, 60)},
      [](const std::vector<Operand>& x) {
        const auto convert = [&](const char* op, const Operand& value, float scale) {
          GraphBuilder& builder = value.builder();
          return nnconform::apply(op, {value, builder.constant(Tensor({kF32, {1, 1}}, {scale})),
                                       builder.constant(Tensor({DataType::Int8, {1, 1}}))});
        };
        const Operand product = nnconform::apply(
            "matmul",
            {convert("dequantizeLinear", x[0], kIn), convert("dequantizeLinear", x[1], kIn)});
        return convert("quantizeLinear", product, kOut);
      });
};

TEST_F(QuantizedProduct, MayUseAFixedPointMultiplierAndRoundTwice) {
  const auto twice = [](double sum, double multiplier) {
    return std::round(std::floor(sum * withBits(multiplier, 15) * 16 + 0.5) / 16);
  };
  EXPECT_THAT(verdictOf(twice).notes, Contains(HasSubstr("fixed-point multiplier")));
  EXPECT_EQ(verdictOf(twice, "strict").status, Status::Fail);
}

TEST_F(QuantizedProduct, MayNotTruncateLeanOrUseACoarseMultiplier) {
  EXPECT_EQ(verdictOf([](double sum, double m) { return std::floor(sum * m); }).status,
            Status::Fail);
  EXPECT_EQ(verdictOf([](double sum, double m) { return std::round(sum * withBits(m, 4)); }).status,
            Status::Fail);
  EXPECT_THAT(verdictOf([](double sum, double m) { return std::floor(sum * m + 0.7); }).reason,
              HasSubstr("bias of +0.2"));
}

/// Twenty layers, through which ranges explode.
class DeepGraph : public testing::Test {
 protected:
  /// Plain float32 arithmetic, with one layer's results scaled by `fault`.
  std::vector<Tensor> run(const Graph& graph, Number fault) const {
    const Graph faulty = rewrite(graph, [&](const Node& node, const Call& call) {
      std::vector<Operand> results = call[0].builder().add(call);
      if (node.label == "layer 13") results[0] = results[0] * scalar(results[0], fault);
      return results;
    });
    return reference::Emulator(faulty, *test.inputs, profileNamed("strict"))
        .emulate({.order = {.lanes = 4}});
  }
  Rerun rerunWith(Number fault) const {
    return [this, fault](const Graph& graph, std::span<const Tensor>) { return run(graph, fault); };
  }

  const Case test =
      caseOf({randomTensor(kF32, {8, 32}, 1)}, [](const std::vector<Operand>& inputs) {
        Operand x = inputs[0];
        for (int layer = 1; layer <= 20; ++layer) {
          const Operand weight =
              x.builder().constant(randomTensor(kF32, {32, 32}, layer, -0.43, 0.43));
          const Call call = {
              &findOperator("matmul"), {x, weight}, {}, "layer " + std::to_string(layer)};
          x = nnconform::apply("leakyRelu", x.builder().add(call));
        }
        return x;
      });
  Judge judge = Judge(profileNamed("strict"), test);
};

TEST(Fusion, MayKeepAnIntermediateWideWhereTheRerunRoundsIt) {
  const auto graphIn = [](DataType type) {
    return caseOf({randomTensor(kF16, {64}, 1, 20, 30), randomTensor(kF16, {64}, 2, 20, 30)},
                  [type](const std::vector<Operand>& x) {
                    const auto in = [&](const Operand& value) {
                      return type == kF16 ? value : cast(value, type);
                    };
                    const Operand y = nnconform::apply("cos", {in(x[0]) * in(x[1])});
                    return type == kF16 ? y : cast(y, kF16);
                  });
  };
  const Case test = graphIn(kF16);
  const Verdict verdict =
      Judge(profileNamed("strict"), test).judge(referenceOn(graphIn(kF32)), reference::evaluate);
  EXPECT_NE(verdict.status, Status::Fail) << toString(verdict);
}

TEST_F(DeepGraph, PassesWithOrWithoutARerun) {
  EXPECT_EQ(judge.judge(run(test.graph, 1), rerunWith(1)).status, Status::Pass);
  EXPECT_EQ(judge.judgeRecorded(run(test.graph, 1)).status, Status::Pass);
}

TEST_F(DeepGraph, AFaultIsTracedToItsLayerAndCutOut) {
  const Verdict verdict = judge.judge(run(test.graph, 1.0001), rerunWith(1.0001));
  EXPECT_THAT(verdict.reason, HasSubstr("matmul 'layer 13'"));
  ASSERT_TRUE(judge.culprit());
  EXPECT_EQ(judge.culprit()->graph.nodes.size(), 1U);
}

TEST_F(DeepGraph, AFaultThatOnlyTheFusedGraphHasFails) {
  EXPECT_EQ(judge.judge(run(test.graph, 1.001), rerunWith(1)).status, Status::Fail);
  EXPECT_FALSE(judge.culprit());
  EXPECT_EQ(judge.judgeRecorded(run(test.graph, 1.001)).status, Status::Fail);
}

}  // namespace
}  // namespace nnconform
