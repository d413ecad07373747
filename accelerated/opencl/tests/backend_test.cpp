// Devices, errors, programs and sharing with a caller's own OpenCL code.

#include <array>
#include <cstdlib>
#include <functional>
#include <iostream>

#include <gmock/gmock.h>

#include "accelerated/opencl/devices.h"
#include "accelerated/opencl/interop.h"
#include "accelerated/opencl/programs.h"
#include "accelerated/opencl/tests/scratch_folder.h"
#include "opset/expression.h"
#include "opset/file.h"

namespace nnconform::opencl {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string errorOf(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return std::string(name(error.kind())) + ": " + error.what();
  }
  return "no error";
}

class OpenCl : public testing::Test {
 protected:
  void SetUp() override {
    if (openClDevices().empty()) GTEST_SKIP() << "no OpenCL driver is installed";
  }

  const cl::Device& device() { return device_ = chooseDevice({}); }

 private:
  cl::Device device_;
};

TEST(OpenClDeathTest, SaysHowToGetADriver) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // A new process, with no driver loaded yet.
  const auto withoutDrivers = [] {
    setenv("OCL_ICD_VENDORS", "/nonexistent", 1);
    unsetenv("OCL_ICD_FILENAMES");
    std::cerr << errorOf([] { makeOpenClBackend(); });
    std::exit(static_cast<int>(openClDevices().size()));
  };
  EXPECT_EXIT(withoutDrivers(), testing::ExitedWithCode(0), "NotSupportedError.*pocl-opencl-icd");
}

TEST_F(OpenCl, ListsTheDevicesWhenAnIndexIsWrong) {
  EXPECT_THAT(errorOf([] { makeOpenClBackend({.device = 99}); }),
              HasSubstr("no OpenCL device 99; 0 is " + openClDevices().front().name));
}

TEST_F(OpenCl, RefusesAnUnknownSetting) {
  setenv("NNCONFORM_OPENCL_SHAPE", "GPU", 1);
  EXPECT_THAT(errorOf([] { OpenClOptions::fromEnvironment(); }),
              HasSubstr("NNCONFORM_OPENCL_SHAPE is 'GPU', and must be one of cpu, gpu"));
  unsetenv("NNCONFORM_OPENCL_SHAPE");
}

TEST_F(OpenCl, StartsBuffersAsZerosAndChecksTheirSizes) {
  const auto backend = makeOpenClBackend();
  Tensor tensor({DataType::Int8, {3}}, {7});
  backend->allocate(tensor.descriptor())->write(tensor.bytes());
  backend->allocate(tensor.descriptor())->read(tensor.bytes());
  EXPECT_THAT(tensor.values(), ElementsAre(0, 0, 0));
  EXPECT_THAT(errorOf([&] { backend->allocate({DataType::Int8, {4}})->read(tensor.bytes()); }),
              HasSubstr("TypeError: the buffer has 4 bytes, not 3"));
  const std::int64_t tooMany = backend->info().limits.maxTensorByteLength + 1;
  EXPECT_THAT(errorOf([&] { backend->allocate({DataType::Int8, {tooMany}}); }),
              HasSubstr("UnknownError"));
}

TEST_F(OpenCl, ShowsTheLogOfAFailedBuild) {
  const Programs programs(cl::CommandQueue(cl::Context(device()), device()), {});
  const std::string error = errorOf([&] { programs.build("kernel void k() { misspelt(); }"); });
  EXPECT_THAT(error, HasSubstr("OperationError"));
  EXPECT_THAT(error, HasSubstr("misspelt"));
}

TEST_F(OpenCl, ReusesACachedProgramAndReplacesADamagedOne) {
  const ScratchFolder folder;
  const cl::Context context(device());
  const cl::CommandQueue queue(context, device());
  const auto buildAndRun = [&] {
    cl::Kernel kernel =
        Programs(queue, folder.path).build("kernel void k(global int* x) { *x = 7; }");
    const cl::Buffer memory(context, CL_MEM_READ_WRITE, sizeof(int));
    kernel.setArg(0, memory);
    queue.enqueueNDRangeKernel(kernel, cl::NullRange, cl::NDRange(1));
    int result = 0;
    queue.enqueueReadBuffer(memory, CL_TRUE, 0, sizeof result, &result);
    EXPECT_EQ(result, 7);
    const bool fromSource =
        kernel.getInfo<CL_KERNEL_PROGRAM>().getInfo<CL_PROGRAM_SOURCE>().size() > 1;
    return fromSource;
  };
  EXPECT_TRUE(buildAndRun());
  EXPECT_FALSE(buildAndRun());
  const std::filesystem::path file = folder.files().at(0);
  writeFile(file, readFile(file).substr(0, file_size(file) - 9));
  EXPECT_TRUE(buildAndRun());
  EXPECT_FALSE(buildAndRun());
}

TEST_F(OpenCl, ComputesInTheCallersBuffersOnTheCallersQueue) {
  const cl::Context context(device());
  const cl::CommandQueue queue(context, device());
  const cl::Buffer in(context, CL_MEM_READ_WRITE, 3 * sizeof(float));
  const cl::Buffer out(context, CL_MEM_READ_WRITE, 3 * sizeof(float));
  const Descriptor descriptor = {DataType::Float32, {2}};
  GraphBuilder builder;
  const Operand x = builder.input("x", descriptor);

  const auto backend = wrapOpenClQueue(queue());
  const auto executable = backend->compile(builder.build({{"y", x * x}}));
  const auto input = wrapOpenClBuffer(*backend, in(), descriptor);
  const auto output = wrapOpenClBuffer(*backend, out(), descriptor);
  EXPECT_EQ(openClMemoryOf(*output), out());
  EXPECT_EQ(openClQueueOf(*backend), queue());

  queue.enqueueFillBuffer(in, 3.0F, 0, 3 * sizeof(float));
  queue.enqueueFillBuffer(out, -1.0F, 0, 3 * sizeof(float));
  executable->dispatch(std::array{input.get()}, std::array{output.get()});
  std::array<float, 3> result = {};
  queue.enqueueReadBuffer(out, CL_TRUE, 0, sizeof result, result.data());
  EXPECT_THAT(result, ElementsAre(9, 9, -1));

  const auto errorOfWrapping = [&](const cl::Buffer& memory) {
    return errorOf([&] { wrapOpenClBuffer(*backend, memory(), descriptor); });
  };
  EXPECT_THAT(errorOfWrapping({context, CL_MEM_READ_WRITE, 7}), HasSubstr("takes 8 bytes"));
  EXPECT_THAT(errorOfWrapping({context, CL_MEM_READ_ONLY, 8}), HasSubstr("read and write"));
  EXPECT_THAT(errorOfWrapping({cl::Context(device()), CL_MEM_READ_WRITE, 8}),
              HasSubstr("another context"));
  EXPECT_THAT(errorOfWrapping({}), HasSubstr("CL_INVALID_MEM_OBJECT"));
}

}  // namespace
}  // namespace nnconform::opencl
