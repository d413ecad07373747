#include "harness/run/claim.h"

#include <gmock/gmock.h>

#include "opset/builder.h"

namespace nnconform {
namespace {

using testing::HasSubstr;
using testing::Optional;

Claim claimOf(const std::string& members) {
  return Claim(parseJson(R"({"version": 1, )" + members + "}"));
}

Graph gatherGraph(const Descriptor& input) {
  GraphBuilder builder;
  const Operand indices = builder.input("i", {DataType::Int32, {2}});
  return builder.build({{"y", apply("gather", {builder.input("x", input), indices})}});
}

TEST(Claim, BoundsTheDataButNotTheIndices) {
  const Claim claim = claimOf(R"("dataTypes": ["float16"], "maxElements": 64, "minRank": 2,
                                 "operators": {"gather": {"maxRank": 3, "maxDimension": 16}})");
  const auto why = [&](DataType type, const Shape& shape) {
    return claim.whyUnclaimed(gatherGraph({type, shape}));
  };
  EXPECT_EQ(why(DataType::Float16, {4, 16}), std::nullopt);
  EXPECT_THAT(why(DataType::Float32, {4, 16}), Optional(HasSubstr("float32")));
  for (const Shape& shape : {Shape{4}, {2, 17}, {5, 16}, {1, 1, 1, 1}}) {
    EXPECT_NE(why(DataType::Float16, shape), std::nullopt) << testing::PrintToString(shape);
  }
}

/// Dequantize, matmul, relu and quantize. With `leak`, a float is an output too.
Graph quantizedGraph(DataType type, bool leak) {
  GraphBuilder builder;
  const Operand scale = builder.constant(Tensor({DataType::Float32, {1, 1}}, {1}));
  const Operand zero = builder.constant(Tensor({type, {1, 1}}, {0}));
  const Operand x = apply("dequantizeLinear", {builder.input("x", {type, {2, 2}}), scale, zero});
  const Operand y =
      apply("quantizeLinear", {apply("relu", {apply("matmul", {x, x})}), scale, zero});
  return leak ? builder.build({{"y", y}, {"z", x}}) : builder.build({{"y", y}});
}

TEST(Claim, CoversAQuantizedGroupOnlyAsAWhole) {
  const Claim claim = claimOf(R"("dataTypes": ["int8"], "quantizedGroups": ["matmul+relu"])");
  EXPECT_EQ(claim.whyUnclaimed(quantizedGraph(DataType::Int8, false)), std::nullopt);
  EXPECT_NE(claim.whyUnclaimed(quantizedGraph(DataType::Int8, true)), std::nullopt);
  EXPECT_NE(claim.whyUnclaimed(quantizedGraph(DataType::Uint8, false)), std::nullopt);
  EXPECT_NE(claimOf(R"("quantizedGroups": ["matmul", "relu"])")
                .whyUnclaimed(quantizedGraph(DataType::Int8, false)),
            std::nullopt);
}

TEST(Claim, RefusesASlipThatWouldHideCases) {
  const auto throwsWith = [](const char* text) {
    return testing::ThrowsMessage<Error>(HasSubstr(text));
  };
  EXPECT_THAT([] { claimOf(R"("operators": ["conv2D"])"); }, throwsWith("did you mean 'conv2d'"));
  EXPECT_THAT([] { claimOf(R"("operators": {"add": {"maxRanks": 1}})"); }, throwsWith("'maxRank'"));
  EXPECT_THAT([] { Claim(parseJson(R"({"version": 2})")); }, throwsWith("version 2"));
}

}  // namespace
}  // namespace nnconform
