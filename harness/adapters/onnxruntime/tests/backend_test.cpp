#include "harness/adapters/onnxruntime/backend.h"

#include <thread>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "harness/run/trial.h"
#include "opset/error.h"
#include "opset/expression.h"
#include "opset/operators/pooling.h"
#include "testcases/advertised_limits.h"
#include "testcases/generator.h"
#include "testcases/scenario.h"

namespace nnconform {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class OnnxRuntime : public testing::Test {
 protected:
  void SetUp() override {
    try {
      backend = makeOnnxRuntimeBackend(2);
    } catch (const Error& error) {
      GTEST_SKIP() << error.what();
    }
  }

  std::unique_ptr<OnnxRuntimeBackend> backend;
};

TEST_F(OnnxRuntime, KeepsPortsApartWhoseNamesOnnxWouldConfuse) {
  GraphBuilder builder;
  const Descriptor pair = {DataType::Float32, {2}};
  const Operand x = builder.input("x", pair);
  const Operand square = x * x;
  const Graph graph = builder.build({{"x", square}, {"again", square}, {"x_1", square + x}});
  const auto outputs = compute(*backend, graph, std::vector{Tensor(pair, {2, -3})});
  EXPECT_THAT(outputs[0].values(), ElementsAre(4, 9));
  EXPECT_THAT(outputs[1].values(), ElementsAre(4, 9));
  EXPECT_THAT(outputs[2].values(), ElementsAre(6, 6));
}

TEST_F(OnnxRuntime, PoolsExactlyWithPaddingAsWideAsTheWindow) {
  const auto pool = [&](std::string_view op, DataType type, Number value) {
    GraphBuilder builder;
    const Descriptor cell = {type, {1, 1, 1, 1}};
    const Operand y = apply(op, {builder.input("x", cell)},
                            Pool2dOptions{.windowDimensions = Ints{3, 1}, .padding = {2, 0, 1, 0}});
    return compute(*backend, builder.build({{"y", y}}), std::vector{Tensor(cell, {value})})[0]
        .values();
  };
  // A third of this, times three, is another number.
  constexpr float kAwkward = -3.3650453F;
  EXPECT_THAT(pool("averagePool2d", DataType::Float32, kAwkward), ElementsAre(0, kAwkward));
  EXPECT_THAT(pool("maxPool2d", DataType::Uint8, 200), ElementsAre(0, 200));
  EXPECT_THAT(pool("maxPool2d", DataType::Int8, -5), ElementsAre(0, -5));
  EXPECT_THAT(pool("maxPool2d", DataType::Float32, -5), ElementsAre(0, -5));
}

TEST_F(OnnxRuntime, WorksFromThreadsThatComeAndGo) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const std::jthread caller([&] {
      const Case sample =
          generateCase(findOperator("gru"), seed, {.dataTypes = {DataType::Float32}});
      EXPECT_NO_THROW(compute(*backend, sample.graph, sample.inputs.value()));
    });
  }
}

TEST_F(OnnxRuntime, CompilesAllThatItsLimitsAdvertise) {
  const auto tryToCompile = [&](const Graph& graph) -> std::optional<std::string> {
    try {
      backend->compile(graph);
      return std::nullopt;
    } catch (const Error& error) {
      return error.what();
    }
  };
  EXPECT_THAT(untrueLimits(backend->info().limits, tryToCompile), testing::IsEmpty());
}

TEST_F(OnnxRuntime, FailsToCompileWhatItsLimitsLeaveOut) {
  int tried = 0;
  for (const Operator& op : allOperators()) {
    for (const DataType type : kAnyType.members()) {
      const Graph graph = generateCase(op, 0, {.dataTypes = {type}, .constantShare = 0}).graph;
      if (!whyUnsupported(backend->info().limits, graph)) continue;
      EXPECT_THROW(backend->compile(graph), Error) << op.name << " in " << name(type);
      ++tried;
    }
  }
  EXPECT_GT(tried, 0);
}

/// ONNX Runtime reads the exported model independently of us. Ordinary float32 data keeps this
/// clear of its own faults, which docs/findings.md lists.
TEST_F(OnnxRuntime, ComputesEveryOperatorAsExported) {
  const Profile profile = loadProfile("default");
  for (const Operator& op : allOperators()) {
    for (std::uint64_t seed = 0; seed < 8; ++seed) {
      const Case sample = generateCase(
          op, seed,
          {.maxElements = 96, .dataTypes = {DataType::Float32}, .limits = &backend->info().limits});
      const Verdict verdict = Trial(profile, sample).run(*backend).verdict;
      EXPECT_THAT(verdict.status, testing::AnyOf(Status::Pass, Status::Inconclusive))
          << verdict.reason << '\n'
          << caseFileText(sample);
    }
  }
}

TEST(OnnxRuntimeLibrary, SaysHowToInstallItWhenItIsMissing) {
  EXPECT_THAT([] { makeOnnxRuntimeBackend(1, "/absent/libonnxruntime.so"); },
              testing::ThrowsMessage<Error>(testing::AllOf(HasSubstr("/absent/libonnxruntime.so"),
                                                           HasSubstr("conda-forge"))));
}

}  // namespace
}  // namespace nnconform
