#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "accelerated/runtime/graph_builder.h"
#include "accelerated/runtime/selected_backend.h"
#include "accelerated/runtime/tests/simulated_device.h"
#include "opset/expression.h"
#include "testcases/case_file.h"
#include "testcases/generator.h"

namespace nnconform::ml {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::vector<DeviceEntry> laptop() {
  SupportLimits halves = limitsWithout({"lstm"});
  halves.input = {{DataType::Float16}, {0, 4}};
  return {simulated("cpu:0", DeviceKind::Cpu),
          simulated("gpu:0", DeviceKind::Gpu, requiredLimits()),
          simulated("gpu:1", DeviceKind::Gpu), simulated("npu:0", DeviceKind::Npu, halves)};
}

std::string choice(const ContextOptions& options,
                   const std::vector<DeviceEntry>& devices = laptop()) {
  const Selection selection = selectDevice(options, devices);
  return selection.chosen ? selection.chosen->id : "none";
}

TEST(Selection, FollowsTheHints) {
  EXPECT_EQ(choice({}), "gpu:0");
  EXPECT_EQ(choice({.powerPreference = PowerPreference::LowPower}), "npu:0");
  EXPECT_EQ(choice({.accelerated = false}), "cpu:0");
  EXPECT_EQ(choice({PowerPreference::HighPerformance, false}), "gpu:0");
}

TEST(Selection, TakesAListInOrderAndEndsItInTheCpu) {
  const std::vector<DeviceEntry> server = {simulated("cpu:0", DeviceKind::Cpu)};
  EXPECT_EQ(choice({.devices = "tpu, gpu"}), "npu:0");
  EXPECT_EQ(choice({.devices = "gpu:7,gpu:1,gpu"}), "gpu:1");
  EXPECT_EQ(choice({.devices = "npu,gpu"}, server), "cpu:0");
  EXPECT_EQ(choice({.devices = "npu,gpu", .allowFallback = false}, server), "none");
  EXPECT_EQ(choice({.devices = "npu,cpu", .allowFallback = false}, server), "cpu:0");
  EXPECT_EQ(choice({.devices = "gpu:7"}), "none");
  EXPECT_EQ(errorKindOf([] { choice({.devices = "gpu,gup"}); }), "TypeError");
  EXPECT_EQ(errorKindOf([] { Context(selectDevice({.devices = "gpu:7"}, laptop())); }),
            "NotSupportedError");
}

TEST(Selection, PassesOverADeviceThatLacksWhatIsRequiredAndSaysWhy) {
  const SupportQuery wideSums = {.dataTypes = {DataType::Int64}, .operators = {"add"}};
  EXPECT_THAT(selectDevice({.devices = "npu,gpu", .required = wideSums}, laptop()).explanation,
              ElementsAre("npu: npu:0 (npu:0) lacks inputs in int64",
                          "gpu: gpu:0 (gpu:0) lacks add with a in int64",
                          "gpu: gpu:1 (gpu:1) is chosen", "cpu:0 runs what gpu:1 lacks"));
  EXPECT_EQ(choice({.devices = "npu", .required = {.maximumRank = 5}}), "cpu:0");
  EXPECT_EQ(choice({.required = {.tensorByteLength = INT64_MAX}}), "none");
}

TEST(Selection, AnswersQueriesBeforeAGraphExists) {
  const auto ask = [](const ContextOptions& options, const char* op) {
    return Context(selectDevice(options, laptop())).querySupport({{DataType::Float16}, 4, {op}});
  };
  EXPECT_EQ(ask({.devices = "npu"}, "conv2d"), Support::Optimized);
  EXPECT_EQ(ask({.devices = "npu"}, "lstm"), Support::Fallback);
  EXPECT_EQ(ask({.devices = "npu", .allowFallback = false}, "lstm"), Support::Unsupported);
  EXPECT_EQ(ask({.devices = "npu", .required = {.maximumRank = 5}}, "conv2d"), Support::Fallback);
  EXPECT_EQ(errorKindOf([&] { ask({}, "conv3d"); }), "TypeError");
}

TEST(Selection, FindsTheRealDevicesAndRunsOnEach) {
  const std::vector<DeviceEntry> devices = listDevices();
  EXPECT_EQ(choice({.accelerated = false}, devices), "simd");
  const bool hasGpu = std::ranges::any_of(
      devices, [](const DeviceEntry& entry) { return entry.device.kind == DeviceKind::Gpu; });
  EXPECT_EQ(choice({.devices = "gpu", .allowFallback = false}, devices) != "none", hasGpu);
  for (const DeviceEntry& entry : devices) {
    const Context context(selectDevice({.devices = entry.id}, devices));
    GraphBuilder builder(context);
    const Descriptor pair = {DataType::Float32, {2}};
    const Graph graph = builder.build({{"y", builder.relu(builder.input("x", pair))}});
    EXPECT_THAT(context.compute(graph, {{"x", HostTensor(pair, {-1, 2})}}).at("y").values(),
                ElementsAre(0, 2));
    EXPECT_THAT(graph.devices(), ElementsAre(entry.device));
    if (entry.device.name.starts_with("pthread")) {
      EXPECT_EQ(entry.device.kind, DeviceKind::Cpu) << "PoCL runs on the CPU";
    }
  }
}

TEST(Selection, NeedsNoDriverForTheCpu) {
  // Any look at an OpenCL device would refuse this.
  setenv("NNCONFORM_OPENCL_SHAPE", "unknown", 1);
  for (const char* list : {"simd", "cpu,opencl:0"}) {
    EXPECT_EQ(Context({.devices = list}).selection().chosen.value().id, "simd");
  }
  unsetenv("NNCONFORM_OPENCL_SHAPE");
}

TEST(Placement, KeepsEveryInputOfAnOperatorThatItDecomposes) {
  for (const Operator& op : allOperators()) {
    SupportLimits limits = allowedLimits();
    limits.operators.erase(std::string(op.name));
    for (std::uint64_t seed = 0; seed < 10 && op.decompose != nullptr; ++seed) {
      const nnconform::Graph graph = generateCase(op, seed).graph;
      EXPECT_EQ(place(graph, limits).graph.inputs.size(), graph.inputs.size()) << op.name;
    }
  }
}

class Fallback : public testing::Test {
 protected:
  Context contextWith(const SupportLimits& limits, bool allowFallback = true) const {
    return Context(
        selectDevice({.allowFallback = allowFallback},
                     std::vector{simulated("cpu:0", DeviceKind::Cpu, allowedLimits(), cpu),
                                 simulated("npu:0", DeviceKind::Npu, limits, npu)}));
  }

  /// floor(relu(x) * x) + floor(x)
  static Graph buildOn(const Context& context) {
    GraphBuilder builder(context);
    const Operand x = builder.input("x", kPair);
    return builder.build({{"y", builder.floor(builder.relu(x) * x) + builder.floor(x)}});
  }

  static std::vector<Number> resultOf(const Context& context, const Graph& graph) {
    return context.compute(graph, {{"x", HostTensor(kPair, {-1.5, 2.5})}}).at("y").values();
  }

  static inline const Descriptor kPair = {DataType::Float32, {2}};
  std::shared_ptr<Probe> cpu = std::make_shared<Probe>();
  std::shared_ptr<Probe> npu = std::make_shared<Probe>();
};

TEST_F(Fallback, DecomposesWhereTheDeviceHasTheParts) {
  const Context context = contextWith(limitsWithout({"relu"}), false);
  const Graph graph = buildOn(context);
  EXPECT_THAT(resultOf(context, graph), ElementsAre(-2, 8));
  ASSERT_EQ(graph.substitutions().size(), 1);
  EXPECT_EQ(toString(graph.substitutions()[0]), "relu is decomposed: the device has no relu");
  EXPECT_THAT(graph.devices(), ElementsAre(Device{DeviceKind::Npu, "npu:0"}));
}

TEST_F(Fallback, RunsAnOperatorWholeOnTheCpuIfAPartIsMissingToo) {
  const Context context = contextWith(limitsWithout({"relu", "max"}));
  const Graph graph = buildOn(context);
  EXPECT_THAT(resultOf(context, graph), ElementsAre(-2, 8));
  ASSERT_EQ(graph.substitutions().size(), 1);
  EXPECT_EQ(toString(graph.substitutions()[0]), "relu runs on the cpu: the device has no relu");
  EXPECT_EQ(graph.devices().size(), 2);
}

TEST_F(Fallback, GathersTheCpusOperatorsIntoOneStage) {
  const Context context = contextWith(limitsWithout({"floor"}));
  EXPECT_THAT(resultOf(context, buildOn(context)), ElementsAre(-2, 8));
  EXPECT_EQ(cpu->dispatches, 1);
  EXPECT_EQ(npu->dispatches, 2);
}

TEST_F(Fallback, FailsToBuildWhereItIsForbidden) {
  const Context context = contextWith(limitsWithout({"floor"}), false);
  EXPECT_THAT([&] { buildOn(context); }, testing::ThrowsMessage<Error>(HasSubstr("no floor")));
  EXPECT_EQ(errorKindOf([&] { buildOn(context); }), "OperationError");
}

TEST_F(Fallback, KeepsTheResultsOfRandomGraphsOnRandomDevices) {
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    const Case sample = generateGraph(8, seed, {.maxElements = 32});
    SupportLimits limits = allowedLimits();
    for (std::size_t i = seed % 3; i < sample.graph.nodes.size(); i += 3) {
      // A decomposition would round differently.
      const Operator& op = *sample.graph.nodes[i].op;
      if (op.decompose == nullptr) limits.operators.erase(std::string(op.name));
    }
    if (seed % 2 == 0) limits.input.dataTypes = limits.output.dataTypes = {DataType::Float32};
    SelectedBackend backend(contextWith(limits).selection());
    EXPECT_EQ(compute(backend, sample.graph, sample.inputs.value()),
              reference::evaluate(sample.graph, *sample.inputs))
        << caseFileText(sample);
  }
}

}  // namespace
}  // namespace nnconform::ml
