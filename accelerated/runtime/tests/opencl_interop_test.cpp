#include "accelerated/runtime/opencl_interop.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "accelerated/runtime/graph_builder.h"
#include "accelerated/runtime/tests/simulated_device.h"

namespace nnconform::ml {
namespace {

TEST(OpenClInterop, ComputesOnTheCallersOwnQueueAndBuffers) {
  if (openClDevices().empty()) GTEST_SKIP() << "there is no OpenCL device";
  // A backend stands in for the program that owns the handles.
  const std::unique_ptr<Backend> owner = makeOpenClBackend();
  const Descriptor pair = {DataType::Float32, {2}};
  const std::unique_ptr<Buffer> input = owner->allocate(pair);
  const std::unique_ptr<Buffer> output = owner->allocate(pair);
  cl_command_queue queue = openClQueueOf(*owner);

  const Context context = createContext(queue);
  GraphBuilder builder(context);
  const Graph graph = builder.build({{"y", builder.neg(builder.input("x", pair))}});
  const Tensor x = importBuffer(context, openClMemoryOf(*input), {DataType::Float32, {2}});
  const Tensor y = importBuffer(context, openClMemoryOf(*output), {DataType::Float32, {2}});

  std::array<float, 2> values = {3, -4};
  ASSERT_EQ(clEnqueueWriteBuffer(queue, openClMemoryOf(*input), CL_TRUE, 0, sizeof values,
                                 values.data(), 0, nullptr, nullptr),
            CL_SUCCESS);
  context.dispatch(graph, {{"x", x}}, {{"y", y}});
  context.finish().get();
  ASSERT_EQ(clEnqueueReadBuffer(queue, openClMemoryOf(*output), CL_TRUE, 0, sizeof values,
                                values.data(), 0, nullptr, nullptr),
            CL_SUCCESS);
  EXPECT_THAT(values, testing::ElementsAre(-3, 4));
  EXPECT_EQ(errorKindOf([&] {
              importBuffer(context, openClMemoryOf(*input), {DataType::Float32, {1 << 20}});
            }),
            "TypeError");
}

}  // namespace
}  // namespace nnconform::ml
