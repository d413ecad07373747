#include "accelerated/simd/backend.h"

#include <atomic>
#include <cfenv>
#include <cstdlib>
#include <new>
#include <thread>

#include <gmock/gmock.h>
#include <sched.h>

#include "accelerated/simd/workers.h"
#include "opset/error.h"
#include "opset/expression.h"
#include "testcases/generator.h"

namespace {
std::atomic<std::int64_t> allocations = 0;
}

void* operator new(std::size_t size) {
  ++allocations;
  if (void* memory = std::malloc(size)) return memory;
  throw std::bad_alloc();
}
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  ++allocations;
  return std::malloc(size);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }

namespace nnconform {
namespace {

TEST(SimdBackend, ADispatchAllocatesNothing) {
  const auto backend = makeSimdBackend(2);
  for (const Operator& op : allOperators()) {
    const Case testCase = generateCase(op, 1, {.maxElements = 3000});
    BoundGraph bound(*backend, testCase.graph);
    bound.writeInputs(testCase.inputs.value());
    const std::int64_t before = allocations;
    bound.dispatch();
    EXPECT_EQ(allocations, before) << op.name;
  }
}

TEST(SimdBackend, ASecondDispatchForgetsTheFirst) {
  const auto backend = makeSimdBackend(2);
  for (std::uint64_t seed = 0; seed < 50; ++seed) {
    const Case testCase = generateGraph(5, seed);
    const std::vector<Tensor>& inputs = testCase.inputs.value();
    std::vector<Tensor> poison = inputs;
    for (Tensor& tensor : poison) std::ranges::fill(tensor.bytes(), std::byte{0xff});
    BoundGraph bound(*backend, testCase.graph);
    bound.writeInputs(poison);
    bound.dispatch();
    bound.writeInputs(inputs);
    bound.dispatch();
    EXPECT_TRUE(bound.readOutputs() == compute(*backend, testCase.graph, inputs)) << seed;
  }
}

TEST(SimdBackend, IgnoresAndKeepsTheCallersRoundingMode) {
  GraphBuilder builder;
  const Descriptor one = {DataType::Float32, {1}};
  const Operand x = builder.input("x", one);
  const Graph graph = builder.build({{"y", x + scalar(x, 0x1p-30)}});
  const std::vector<Tensor> inputs = {Tensor(one, {1})};
  std::fesetround(FE_UPWARD);
  const std::vector<Tensor> outputs = compute(*makeSimdBackend(), graph, inputs);
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(outputs[0].get(0), 1);
}

TEST(SimdBackend, AnUnknownTargetListsThoseThatExist) {
  EXPECT_THAT([] { makeSimdBackend(1, "mmx"); },
              testing::ThrowsMessage<Error>(testing::HasSubstr(simdTargets().front())));
}

TEST(Workers, AreNoMoreThanTheCoresThatTheProcessMayUse) {
  std::jthread([] {
    cpu_set_t one = {};
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    EXPECT_EQ(simd::Workers(0).count(), 1);
  }).join();
}

TEST(Workers, RunEachTaskOnceBeforeTheyReturn) {
  simd::Workers workers(4);
  std::vector<int> runs(37);
  constexpr int kRounds = 2000;
  for (int round = 0; round < kRounds; ++round) {
    workers.run(std::ssize(runs), [&](std::int64_t task, int /*thread*/) { ++runs[task]; });
  }
  EXPECT_THAT(runs, testing::Each(kRounds));
}

}  // namespace
}  // namespace nnconform
