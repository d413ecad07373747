// The limits on sums: statistical limits, the cap, folded epilogues and accepted algorithms.

#include <format>

#include "harness/judge/tests/judging.h"
#include "opset/file.h"
#include "opset/operators/normalization.h"

namespace nnconform {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// The product of a case's first two inputs, with `computeDot(row, column)` for each element.
template <class ComputeDot>
std::vector<Tensor> multiplyMatrices(const Case& test, ComputeDot computeDot) {
  const Tensor& a = test.inputs->at(0);
  const Tensor& b = test.inputs->at(1);
  const std::int64_t depth = a.shape()[1];
  const std::int64_t width = b.shape()[1];
  Tensor product(test.graph.descriptor(test.graph.outputs[0].operand));
  for (std::int64_t i = 0; i < product.size(); ++i) {
    std::vector<float> row(depth);
    std::vector<float> column(depth);
    for (std::int64_t k = 0; k < depth; ++k) {
      row[k] = static_cast<float>(a.get(i / width * depth + k));
      column[k] = static_cast<float>(b.get(k * width + i % width));
    }
    product.set(i, computeDot(row, column));
  }
  return {product};
}

/// Keeps the first `precision` significant bits, rounding ties away from zero.
float shortenFloat(float x, int precision) {
  const std::uint32_t lastBit = 1U << (24 - precision);
  return std::bit_cast<float>((std::bit_cast<std::uint32_t>(x) + lastBit / 2) & -lastBit);
}

std::vector<Tensor> multiplyShortened(const Case& test, int operandPrecision,
                                      int resultPrecision = 24) {
  return multiplyMatrices(test, [&](const auto& row, const auto& column) {
    float sum = 0;
    for (std::size_t k = 0; k < row.size(); ++k) {
      sum += shortenFloat(row[k], operandPrecision) * shortenFloat(column[k], operandPrecision);
    }
    return shortenFloat(sum, resultPrecision);
  });
}

Profile extendDefault(const std::string& members) {
  const std::string path =
      testing::TempDir() + testing::UnitTest::GetInstance()->current_test_info()->name();
  writeFile(path,
            [&](std::ostream& out) { out << R"({"extends": "default", )" << members << "}"; });
  Profile profile = loadProfile(path);
  std::filesystem::remove(path);
  return profile;
}

TEST(StatisticalLimits, ZerosFailALongFloat16SumAtAnyNumberOfOutputs) {
  for (const auto& [side, depth] : {std::pair(8, 4096), {8, 1800}, {1, 1800}, {2, 16384}}) {
    const Case test = makeProductCase(kF16, side, depth);
    EXPECT_EQ(statusOf(test, {0}), Status::Fail) << side << " " << depth;
    const auto serial = multiplyMatrices(test, [](const auto& row, const auto& column) {
      Number sum = 0;
      for (std::size_t k = 0; k < row.size(); ++k) sum = castNumber(sum + row[k] * column[k], kF16);
      return sum;
    });
    EXPECT_EQ(verdictOn(test, serial).status, Status::Pass) << side << " " << depth;
  }
}

TEST(StatisticalLimits, ZerosFailAWideFloat16Normalization) {
  for (const std::int64_t width : {1024, 4096, 65536}) {
    const Case test = caseOf("layerNormalization", {randomTensor(kF16, {1, width}, 1)});
    EXPECT_EQ(statusOf(test, {0}), Status::Fail) << width;
  }
}

TEST(StatisticalLimits, ALargeErrorWithinAnUninformativeLimitIsInconclusive) {
  // The terms' root sum of squares is 148, and a serial float16 sum's limit is about 60.
  const Case test = caseOf("reduceSum", {randomTensor(kF16, {65536}, 1)});
  const Number expected = referenceOn(test)[0].get(0);
  const Number magnitude = std::max<Number>(std::abs(expected), 148);
  EXPECT_EQ(statusOf(test, {expected + magnitude / 100}), Status::Pass);
  EXPECT_EQ(statusOf(test, {expected + magnitude / 5}), Status::Inconclusive);
  EXPECT_EQ(statusOf(test, {expected + magnitude * 2}), Status::Fail);
  EXPECT_EQ(statusOf(test, {expected + magnitude / 100}, "strict"), Status::Fail);
}

TEST(StatisticalLimits, TheRootMeanSquareFindsSmallErrorsInOneRow) {
  const Case test = makeProductCase(kF32, 256, 1024);
  std::vector<Tensor> outputs = referenceOn(test);
  // The standard deviation is between 8e-6 and 2e-5 for sums of up to 20.
  for (std::int64_t i = 256; i < 512; ++i) outputs[0].set(i, outputs[0].get(i) + 5e-5);
  EXPECT_THAT(verdictOn(test, outputs).reason,
              HasSubstr("root mean square error of a slice of 'y'"));
}

TEST(StatisticalLimits, Bfloat16ArithmeticFailsInFloat16) {
  for (const std::int64_t depth : {4, 9, 16}) {
    const Case test = makeProductCase(kF16, 12, depth);
    EXPECT_EQ(verdictOn(test, multiplyShortened(test, 8, 8)).status, Status::Fail) << depth;
  }
}

TEST(StatisticalLimits, AMaskOfTheLowestValueExcusesNoSpecialValue) {
  for (const DataType type : {kF16, kF32}) {
    Tensor mask({type, {4, 16}});
    for (std::int64_t i = 1; i < mask.size(); i += 2) mask.set(i, lowest(type));
    const Case test =
        caseOf({randomTensor(type, {4, 256}, 1), randomTensor(type, {256, 16}, 2), mask,
                randomTensor(type, {16, 8}, 3)},
               [](const Operands& x) {
                 const Operand scores =
                     nnconform::apply("matmul", {x[0], x[1]}) * scalar(x[0], 0.125) + x[2];
                 return nnconform::apply(
                     "matmul", {nnconform::apply("softmax", {scores}, SoftmaxOptions{1}), x[3]});
               });
    for (const Number wrong : {NAN, INFINITY, 0.0F})
      EXPECT_EQ(statusOf(test, {wrong}), Status::Fail) << wrong;
    EXPECT_EQ(verdictOn(test, emulateCase(test, {.narrow = true})).status, Status::Pass);
  }
}

TEST(StatisticalLimits, AnInfiniteBiasLeavesTheOtherElementsTheirLimits) {
  const Case test = caseOf({randomTensor(kF16, {8, 1024}, 1), randomTensor(kF16, {1024, 3}, 2),
                            listOf(kF16, {0, -INFINITY, 0})},
                           [](const Operands& x) {
                             return reduceKeeping("reduceMax", nnconform::apply("gemm", x), {1});
                           });
  EXPECT_EQ(statusOf(test, {0}), Status::Fail);
}

TEST(StatisticalLimits, ASaturatedActivationHasANarrowLimit) {
  const Case test = caseOf(
      {randomTensor(kF16, {2, 4096}, 1, 0.5, 1), randomTensor(kF16, {4096, 2}, 2, 0.5, 1)},
      [](const Operands& x) { return nnconform::apply("tanh", {nnconform::apply("matmul", x)}); });
  EXPECT_EQ(statusOf(test, {0.95}), Status::Fail);
}

TEST(StatisticalLimits, TheTailOfAnActivationKeepsItsRelativeAccuracy) {
  const Case test = caseOf({Tensor({kF32, {16}}, {-2.5})}, [](const Operands& x) {
    return nnconform::apply("softplus", {nnconform::apply("reduceSum", x)});
  });
  const auto expected = static_cast<float>(std::exp(-40.0));
  EXPECT_EQ(statusOf(test, {std::nextafter(expected, 1.0F)}, "strict"), Status::Pass);
  EXPECT_EQ(statusOf(test, {0}, "strict"), Status::Fail);
}

TEST(Cap, AStagnatingSumFailsAlthoughASerialOrderExplainsIt) {
  const Case ones = caseOf("reduceSum", {Tensor({kF16, {4096}}, {1})});
  EXPECT_EQ(statusOf(ones, {2048}), Status::Fail);
  EXPECT_EQ(statusOf(ones, {4096 - 136}), Status::Fail);
  EXPECT_EQ(statusOf(ones, {4096 - 120}), Status::Pass);
  const Profile uncapped = extendDefault(R"("cap": {"fraction": 4})");
  EXPECT_NE(Judge(uncapped, ones).judgeRecorded(std::array{Tensor({kF16, {}}, {2048})}).status,
            Status::Fail);
}

TEST(ShortenedOperands, FailWithADiagnosisUnlessOneRuleAcceptsThem) {
  for (const auto& [name, precision] : {std::pair("tf32Operands", 11), {"bfloat16Operands", 8}}) {
    const std::string description =
        std::format("shortens the operands of products to {} bits", precision);
    const Profile lenient = extendDefault(std::format(R"("rules": [{{"accept": ["{}"]}}])", name));
    for (const auto& [side, depth] : {std::pair(1, 4096), {12, 4096}, {12, 4}}) {
      const Case test = makeProductCase(kF32, side, depth);
      const std::vector<Tensor> outputs = multiplyShortened(test, precision);
      EXPECT_THAT(verdictOn(test, outputs).diagnoses, ElementsAre(description))
          << side << " " << depth;
      const Verdict accepted = Judge(lenient, test).judgeRecorded(outputs);
      EXPECT_EQ(accepted.status, Status::Pass) << toString(accepted);
      EXPECT_THAT(accepted.notes, ElementsAre(description));
      EXPECT_EQ(Judge(lenient, test).judgeRecorded(multiplyShortened(test, 3)).status,
                Status::Fail);
    }
  }
}

TEST(MatrixUnits, MayTruncateOnlySumsOfShortOperands) {
  const auto truncateEachAddition = [](const auto& row, const auto& column) {
    double sum = 0;
    for (std::size_t k = 0; k < row.size(); ++k) {
      sum = reference::kFloat32Format.down(sum + double{row[k]} * column[k]);
    }
    return sum;
  };
  Case test = caseOf(
      "matmul", {randomTensor(kF32, {4, 2048}, 1, 0, 1), randomTensor(kF32, {2048, 4}, 2, 0, 1)});
  EXPECT_EQ(verdictOn(test, multiplyMatrices(test, truncateEachAddition)).status, Status::Fail);
  for (Tensor& input : *test.inputs) {
    for (float& x : input.elements<float>()) x = shortenFloat(x, 11);
  }
  EXPECT_THAT(verdictOn(test, multiplyMatrices(test, truncateEachAddition)).notes,
              ElementsAre(HasSubstr("as a matrix unit does")));
  EXPECT_THAT(verdictOn(test, multiplyShortened(test, 11)).notes, IsEmpty());
}

/// A product times `scale` plus 1000, with that bias from `add` or from `batchNormalization`.
Case makeEpilogueCase(std::int64_t depth, Number scale, bool normalizes) {
  return caseOf(
      {randomTensor(kF32, {8, depth}, 1), randomTensor(kF32, {depth, 8}, 2, -1 / scale, 1 / scale)},
      [=](const Operands& x) {
        const Operand product = nnconform::apply("matmul", x);
        const auto fill = [&](Number value) {
          return product.builder().constant(Tensor({kF32, {8}}, {value}));
        };
        if (!normalizes) return product * fill(scale) + fill(1000);
        return nnconform::apply("batchNormalization",
                                {product, fill(0), fill(1), fill(scale), fill(1000)},
                                BatchNormalizationOptions{.epsilon = 0});
      });
}

TEST(FoldedEpilogue, AllowsTheBiasAsInitialValueAndNoMoreAtAnyScale) {
  for (const auto& [depth, normalizes] :
       {std::pair(8, false), {8, true}, {256, false}, {256, true}}) {
    for (const float scale : {0x1p-12F, 1.0F, 0x1p12F}) {
      const Case test = makeEpilogueCase(depth, scale, normalizes);
      const auto computeFolded = [&](float offset) {
        return multiplyMatrices(test, [&](const auto& row, const auto& column) {
          float sum = 1000;
          for (std::size_t k = 0; k < row.size(); ++k) sum += row[k] * (column[k] * scale);
          return sum + offset;
        });
      };
      for (const std::string profile : {"default", "strict"}) {
        EXPECT_EQ(verdictOn(test, computeFolded(0), profile).status, Status::Pass) << scale;
        EXPECT_EQ(verdictOn(test, computeFolded(0.02F), profile).status, Status::Fail) << scale;
      }
    }
  }
}

TEST(Notes, NameFloat16AccumulationOnlyWhereItIsNeeded) {
  // e^x is 2.71828, which is 0.24 ULP below the expected value and 0.76 above this one.
  const Verdict faithful = judgeValues(caseOf("exp", {listOf(kF16, {1})}), {2.716796875});
  EXPECT_EQ(faithful.status, Status::Pass);
  EXPECT_THAT(faithful.notes, IsEmpty());
  for (const std::int64_t depth : {6, 24, 2048}) {
    const Case test = makeProductCase(kF16, 8, depth);
    EXPECT_THAT(verdictOn(test, emulateCase(test, {.narrow = true})).notes,
                Contains(HasSubstr("accumulates in float16")));
    EXPECT_THAT(verdictOn(test, multiplyShortened(test, 24)).notes, IsEmpty());
  }
}

}  // namespace
}  // namespace nnconform
