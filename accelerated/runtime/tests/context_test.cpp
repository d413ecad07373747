#include <thread>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "accelerated/runtime/graph_builder.h"
#include "accelerated/runtime/tests/simulated_device.h"
#include "harness/run/temporary_folder.h"
#include "opset/file.h"
#include "opset/onnx/export.h"

// ThreadSanitizer cannot see the count of references to an exception, which libstdc++ keeps in code
// that is not instrumented. So it takes the release of one that crossed a future for a race.
extern "C" const char* __tsan_default_suppressions() {  // NOLINT(readability-identifier-naming)
  return "race:std::__exception_ptr::exception_ptr::_M_release";
}

namespace nnconform::ml {
namespace {

using testing::ElementsAre;

const Descriptor kOneInteger = {DataType::Int32, {1}};

/// y = x + step
Graph adder(const Context& context, int step) {
  GraphBuilder builder(context);
  return builder.build({{"y", builder.add(builder.input("x", kOneInteger),
                                          builder.constant(DataType::Int32, step))}});
}

Tensor newTensor(const Context& context) {
  return context.createTensor({DataType::Int32, {1}, true, true});
}

void writeInteger(const Context& context, const Tensor& tensor, std::int32_t value) {
  context.writeTensor(tensor, std::as_bytes(std::span(&value, 1)));
}

Number valueOf(std::future<HostTensor> read) { return read.get().get(0); }

bool isReady(const std::future<HostTensor>& read) {
  return read.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

class OneTimeline : public testing::Test {
 protected:
  /// Holds the device in its next dispatch, until `gate` is set.
  void hold() {
    context.finish().get();
    probe->gate = gate.get_future();
  }

  std::shared_ptr<Probe> probe = std::make_shared<Probe>();
  Context context{Selection{simulated("gpu:0", DeviceKind::Gpu, allowedLimits(), probe)}};
  Graph addOne = adder(context, 1);
  Tensor x = newTensor(context);
  Tensor y = newTensor(context);
  std::promise<void> gate;
};

TEST_F(OneTimeline, OrdersCallsThatAllReturnAtOnce) {
  hold();
  context.dispatch(addOne, {{"x", x}}, {{"y", y}});
  auto first = context.readTensor(y);
  std::int32_t source = 10;
  context.writeTensor(x, std::as_bytes(std::span(&source, 1)));
  source = 20;
  context.dispatch(addOne, {{"x", x}}, {{"y", y}});
  writeInteger(context, x, 30);
  auto second = context.readTensor(y);
  EXPECT_FALSE(isReady(first));
  gate.set_value();
  EXPECT_EQ(valueOf(std::move(second)), 11);
  EXPECT_EQ(valueOf(std::move(first)), 1);
}

TEST_F(OneTimeline, ChainsGraphsWithOneUploadAndOneDownload) {
  const Graph addTen = adder(context, 10);
  writeInteger(context, x, 5);
  for (int round = 0; round < 20; ++round) {
    context.dispatch(addOne, {{"x", x}}, {{"y", y}});
    context.dispatch(addTen, {{"x", y}}, {{"y", x}});
  }
  EXPECT_EQ(valueOf(context.readTensor(x)), 225);
  EXPECT_EQ(probe->uploads, 1);
  EXPECT_EQ(probe->downloads, 1);
}

TEST_F(OneTimeline, ReportsAFailedDispatchWhenWhatDependsOnItIsRead) {
  const Tensor z = newTensor(context);
  probe->failsToDispatch = true;
  context.dispatch(addOne, {{"x", x}}, {{"y", y}});
  context.finish().get();
  probe->failsToDispatch = false;
  context.dispatch(addOne, {{"x", y}}, {{"y", z}});
  EXPECT_THAT([&] { context.readTensor(z).get(); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("fell over")));
  EXPECT_EQ(errorKindOf([&] { context.readTensor(y).get(); }), "OperationError");
  context.dispatch(addOne, {{"x", x}}, {{"y", y}});
  EXPECT_EQ(valueOf(context.readTensor(y)), 1);
}

TEST_F(OneTimeline, ReportsAFailedAllocationAtTheRead) {
  context.finish().get();
  probe->failsToAllocate = true;
  const Tensor lost = newTensor(context);
  writeInteger(context, lost, 1);
  context.dispatch(addOne, {{"x", x}}, {{"y", lost}});
  EXPECT_EQ(errorKindOf([&] { context.readTensor(lost).get(); }), "UnknownError");
}

TEST_F(OneTimeline, FinishesQueuedWorkOnADestroyedGraphAndInput) {
  hold();
  writeInteger(context, x, 41);
  context.dispatch(addOne, {{"x", x}}, {{"y", y}});
  auto cancelled = context.readTensor(x);
  for (int twice = 0; twice < 2; ++twice) {
    addOne.destroy();
    x.destroy();
  }
  EXPECT_TRUE(isReady(cancelled));
  EXPECT_EQ(probe->liveBuffers, 2);
  gate.set_value();
  EXPECT_EQ(errorKindOf([&] { cancelled.get(); }), "InvalidStateError");
  EXPECT_EQ(valueOf(context.readTensor(y)), 42);
  EXPECT_EQ(probe->liveBuffers, 1);
  EXPECT_EQ(errorKindOf([&] { context.readTensor(x).get(); }), "TypeError");
  EXPECT_EQ(errorKindOf([&] { context.dispatch(addOne, {{"x", x}}, {{"y", y}}); }),
            "InvalidStateError");
}

TEST_F(OneTimeline, DropsQueuedWorkWhenTheContextIsLost) {
  GraphBuilder unfinished(context);
  hold();
  for (int i = 0; i < 3; ++i) context.dispatch(addOne, {{"x", x}}, {{"y", y}});
  auto read = context.readTensor(y);
  context.destroy();
  EXPECT_TRUE(isReady(read));
  gate.set_value();
  EXPECT_EQ(context.lost().get(), "the context was destroyed");
  EXPECT_EQ(errorKindOf([&] { read.get(); }), "InvalidStateError");
  EXPECT_EQ(errorKindOf([&] { writeInteger(context, x, 1); }), "TypeError");
  EXPECT_EQ(errorKindOf([&] { context.dispatch(addOne, {{"x", x}}, {{"y", y}}); }),
            "InvalidStateError");
  EXPECT_EQ(errorKindOf([&] { newTensor(context); }), "InvalidStateError");
  EXPECT_EQ(errorKindOf([&] { unfinished.input("x", kOneInteger); }), "InvalidStateError");
  EXPECT_LE(probe->dispatches, 1);
}

TEST_F(OneTimeline, ChecksArgumentsAtTheCall) {
  const Context other(context.selection());
  const Tensor hidden = context.createTensor({DataType::Int32, {1}});
  const Tensor wide = context.createTensor({DataType::Int32, {2}, true, true});
  const Tensor constant =
      context.createConstantTensor(kOneInteger, HostTensor(kOneInteger).bytes());
  const std::vector<NamedTensors> badInputs = {
      {},         {{"z", x}},        {{"x", x}, {"z", hidden}}, {{"x", wide}},
      {{"x", y}}, {{"x", constant}}, {{"x", newTensor(other)}}};
  for (const NamedTensors& inputs : badInputs) {
    EXPECT_EQ(errorKindOf([&] { context.dispatch(addOne, inputs, {{"y", y}}); }), "TypeError");
  }
  EXPECT_EQ(errorKindOf([&] { other.compute(addOne, {{"x", HostTensor(kOneInteger)}}); }),
            "TypeError");
  EXPECT_EQ(errorKindOf([&] { context.createTensor({DataType::Int32, {0}}); }), "TypeError");
  EXPECT_EQ(errorKindOf([&] { writeInteger(context, wide, 1); }), "TypeError");
  EXPECT_EQ(errorKindOf([&] { writeInteger(context, hidden, 1); }), "TypeError");
  auto unreadable = context.readTensor(hidden);
  EXPECT_EQ(errorKindOf([&] { unreadable.get(); }), "TypeError");
  EXPECT_EQ(errorKindOf([&] { context.dispatch(addOne, {{"x", hidden}}, {{"y", y}}); }), "none");
}

TEST_F(OneTimeline, MatchesTensorsByNameInAnyOrder) {
  GraphBuilder builder(context);
  const Operand a = builder.input("a", kOneInteger);
  const Operand b = builder.input("b", kOneInteger);
  const Graph graph = builder.build({{"y", builder.sub(a, b)}});
  const Tensor z = newTensor(context);
  writeInteger(context, x, 5);
  writeInteger(context, z, 3);
  context.dispatch(graph, {{"b", z}, {"a", x}}, {{"y", y}});
  EXPECT_EQ(valueOf(context.readTensor(y)), 2);
  const NamedTensors twice = {{"b", z}, {"b", x}};
  EXPECT_THAT([&] { context.dispatch(graph, twice, {{"y", y}}); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("the input 'a' is missing")));
}

TEST_F(OneTimeline, BuildsOnceAndMayThenDestroyAConstantTensor) {
  const auto seven = [&] {
    return context.createConstantTensor(kOneInteger, HostTensor(kOneInteger, {7}).bytes());
  };
  const Tensor kept = seven();
  const Tensor destroyed = seven();
  GraphBuilder builder(context);
  const Operand good = builder.neg(builder.constant(kept));
  const Operand bad = builder.neg(builder.constant(destroyed));
  destroyed.destroy();
  EXPECT_EQ(errorKindOf([&] { builder.build({{"y", bad}}); }), "TypeError");
  EXPECT_EQ(errorKindOf([&] { builder.constant(x); }), "TypeError");
  const Graph graph = builder.build({{"y", good}});
  kept.destroy();
  EXPECT_THAT(context.compute(graph, {}).at("y").values(), ElementsAre(-7));
  EXPECT_EQ(errorKindOf([&] { builder.neg(good); }), "InvalidStateError");
}

TEST_F(OneTimeline, LoadsAModelInOneCall) {
  GraphBuilder builder(context);
  const TemporaryFolder folder;
  const nnconform::Graph portable =
      builder.finish({{"y", builder.abs(builder.input("x", kOneInteger))}});
  writeFile(folder.path() / "abs.onnx", exportOnnx(portable).bytes);
  const Graph graph = context.loadModel(folder.path() / "abs.onnx");
  EXPECT_THAT(context.compute(graph, {{"x", HostTensor(kOneInteger, {-3})}}).at("y").values(),
              ElementsAre(3));
}

TEST(HostApi, RefusesATensorThatNoDeviceCanHold) {
  Selection selection{simulated("cpu:0", DeviceKind::Cpu)};
  selection.chosen->limits.maxTensorByteLength = 8;
  const Context context(selection);
  EXPECT_EQ(errorKindOf([&] { context.createTensor({DataType::Int32, {2}}); }), "none");
  EXPECT_EQ(errorKindOf([&] { context.createTensor({DataType::Int32, {3}}); }), "TypeError");
}

TEST(HostApi, HasAMethodForEveryOperator) {
  const std::string header = readFile("accelerated/runtime/operator_methods.h");
  for (const Operator& op : allOperators()) {
    EXPECT_THAT(header, testing::HasSubstr(fmt::format(" {}(", op.name)));
  }
}

TEST(HostApi, FinishesAReadAfterEveryHandleIsGone) {
  std::future<HostTensor> read;
  {
    const Context context(Selection{simulated("cpu:0", DeviceKind::Cpu)});
    const Tensor y = newTensor(context);
    context.dispatch(adder(context, 4), {{"x", newTensor(context)}}, {{"y", y}});
    read = context.readTensor(y);
  }
  EXPECT_EQ(valueOf(std::move(read)), 4);
}

/// Counts up on tensors of its own until the context is lost. Every value that arrives must be
/// right.
void countUp(const Context& context, const Graph& shared, std::atomic<int>& rounds) {
  try {
    for (int start = 0;; start += 100, ++rounds) {
      const Tensor x = newTensor(context);
      const Tensor y = newTensor(context);
      writeInteger(context, x, start);
      context.dispatch(shared, {{"x", x}}, {{"y", y}});
      context.dispatch(adder(context, 2), {{"x", y}}, {{"y", x}});
      [[maybe_unused]] const auto abandoned = context.readTensor(y);
      y.destroy();
      EXPECT_EQ(valueOf(context.readTensor(x)), start + 3);
      const HostTensor input(kOneInteger, {static_cast<Number>(start)});
      EXPECT_EQ(context.compute(shared, {{"x", input}}).at("y").get(0), start + 1);
    }
  } catch (const Error&) {
    EXPECT_EQ(context.lost().wait_for(std::chrono::seconds(1)), std::future_status::ready);
    rounds = INT16_MAX;
  }
}

TEST(HostApi, TakesCallsFromManyThreadsUntilTheContextIsLost) {
  const auto probe = std::make_shared<Probe>();
  const DeviceEntry device = simulated("gpu:0", DeviceKind::Gpu, allowedLimits(), probe);
  for (int attempt = 0; attempt < 10; ++attempt) {
    const Context context(Selection{device});
    const Graph shared = adder(context, 1);
    std::atomic<int> rounds = 0;
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] { countUp(context, shared, rounds); });
    }
    while (rounds < 20 * attempt) std::this_thread::yield();
    context.destroy();
  }
  EXPECT_EQ(probe->liveBuffers, 0);
}

}  // namespace
}  // namespace nnconform::ml
