#include <gmock/gmock.h>

#include "opset/builder.h"
#include "opset/error.h"
#include "opset/operators/convolution.h"
#include "opset/operators/movement.h"
#include "opset/operators/pooling.h"
#include "reference/reference.h"
#include "testcases/case_file.h"
#include "testcases/generator.h"
#include "testcases/random.h"

namespace nnconform {
namespace {

TEST(Operators, AreTheSpecificationsNinetyFive) { EXPECT_EQ(allOperators().size(), 95); }

TEST(Operators, RejectSizesThatWouldWrapAround) {
  GraphBuilder builder;
  const Operand x = builder.input("x", {DataType::Float32, {1, 1, 65536, 2}});
  const Operand one = builder.input("one", {DataType::Float32, {1, 1, 1, 1}});
  // Each of these sizes is small and plausible modulo 2^32 or 2^64.
  EXPECT_THROW(apply("tile", {x}, TileOptions{{1, 1, 65537, 1}}), Error);
  EXPECT_THROW(apply("expand", {one}, NewShapeOptions{{65536, 65536, 65536, 65536}}), Error);
  EXPECT_THROW(apply("pad", {x}, PadOptions{{0, 0, 0, UINT32_MAX}, {0, 0, 0, 1}}), Error);
  EXPECT_THROW(apply("slice", {x}, SliceOptions{{0, 0, 0, UINT32_MAX}, {1, 1, 1, 2}}), Error);
  EXPECT_THROW(apply("split", {x}, SplitOptions{Ints{UINT32_MAX, 3}, 3}), Error);
  EXPECT_THROW(apply("convTranspose2d", {x, one}, ConvTranspose2dOptions{.strides = {65538, 1}}),
               Error);
}

TEST(Operators, APoolThatRoundsUpMayOverhangByLessThanItsStride) {
  GraphBuilder builder;
  const Operand x = builder.input("x", {DataType::Float32, {1, 1, 2, 2}});
  // The specification's size is (2 - 3) / 2 + 1, which is a half.
  Pool2dOptions options = {.windowDimensions = Ints{3, 3}, .strides = {2, 2}};
  EXPECT_THROW(apply("averagePool2d", {x}, options), Error);
  options.outputShapeRounding = Rounding::Ceil;
  const Graph graph = builder.build({{"y", apply("averagePool2d", {x}, options)}});
  const std::vector inputs = {Tensor(x.descriptor(), {1, 2, 3, 6})};
  EXPECT_EQ(reference::evaluate(graph, inputs).at(0),
            Tensor({DataType::Float32, {1, 1, 1, 1}}, {3}));
  options.windowDimensions = {3, 4};
  EXPECT_THROW(apply("averagePool2d", {x}, options), Error);
}

/// With a sanitizer, this also shows that no size arithmetic overflows.
TEST(Operators, GiveAValidResultOrATypeErrorForExtremeSizes) {
  Random random(1);
  const auto disturb = [&](std::int64_t& value) {
    if (!random.chance(0.3)) return;
    value = random.pick<std::int64_t>({0, 1, 65536, 1 << 30, INT32_MAX, 1LL << 31, UINT32_MAX});
  };
  int accepted = 0;
  for (const Operator& op : allOperators()) {
    for (std::uint64_t seed = 0; seed < 60; ++seed) {
      const Graph graph = generateCase(op, seed, {.maxElements = 4}).graph;
      GraphBuilder builder;
      Call call{&op, {}, graph.nodes[0].options, "probe"};
      for (const OperandId id : graph.nodes[0].inputs) {
        call.inputs.emplace_back();
        if (id == kAbsent) continue;
        Descriptor descriptor = graph.descriptor(id);
        if (descriptor.rank() > 0 && random.chance(0.3)) {
          const std::int64_t axis = random.between(0, descriptor.rank() - 1);
          descriptor.shape[axis] *= kMaxDimension / descriptor.elementCount();
        }
        call.inputs.back() = builder.input(std::to_string(call.inputs.size()), descriptor);
      }
      for (const Field& field : call.options.fields()) {
        if (auto* const* value = std::get_if<std::int64_t*>(&field.value)) disturb(**value);
        if (Ints* const list = listIn(field)) std::ranges::for_each(*list, disturb);
      }
      try {
        for (const Operand& output : builder.add(call)) {
          EXPECT_NO_THROW(validate(output.descriptor()));
        }
        ++accepted;
      } catch (const Error& error) {
        EXPECT_EQ(error.kind(), ErrorKind::TypeError);
        EXPECT_THAT(error.what(), ::testing::StartsWith(std::string(op.name) + " [probe]: "));
      }
    }
  }
  EXPECT_GT(accepted, 1000);
}

TEST(Decompositions, AgreeWithTheirOperators) {
  int composites = 0;
  for (const Operator& op : allOperators()) {
    if (op.decompose == nullptr) continue;
    ++composites;
    for (std::uint64_t seed = 0; seed < 40; ++seed) {
      const Case sample = generateCase(
          op, seed,
          {.style = DataStyle::Exact,
           .maxElements = 32,
           .dataTypes = kWideIntegers | kEightBitIntegers | DataTypeSet{DataType::Float32}});
      if (!canDecompose(sample.graph, sample.graph.nodes[0])) continue;
      const Graph checked =
          decompose(sample.graph, [&](const Node& node) { return node.op == &op; });
      ASSERT_EQ(std::ranges::count(checked.nodes, &op, &Node::op), 0);
      const auto expected = reference::evaluate(sample.graph, *sample.inputs);
      const auto found = reference::evaluate(checked, *sample.inputs);
      for (std::size_t output = 0; output < expected.size(); ++output) {
        ASSERT_EQ(found[output].descriptor(), expected[output].descriptor());
        const double share = found[output].dataType() == DataType::Float16 ? 1e-2 : 1e-5;
        for (std::int64_t i = 0; i < found[output].size(); ++i) {
          const auto value = static_cast<double>(expected[output].get(i));
          ASSERT_THAT(
              static_cast<double>(found[output].get(i)),
              ::testing::NanSensitiveDoubleNear(value, share * std::max(1.0, std::abs(value))))
              << caseFileText(sample);
        }
      }
    }
  }
  EXPECT_EQ(composites, 30);
}

}  // namespace
}  // namespace nnconform
