// Times the OpenCL backend's float32 matmul against CLBlast's, on one queue and the same buffers.
//
//   versus_clblast [MxKxN...]

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <functional>
#include <sstream>
#include <string>
#include <vector>

#include <clblast.h>

#include "accelerated/opencl/interop.h"
#include "opset/builder.h"
#include "opset/require.h"
#include "relative_difference.h"
#include "testcases/recipe.h"

namespace nnconform {
namespace {

/// The median of at least five runs and half a second, after one run that compiles.
double medianSeconds(Backend& backend, const std::function<void()>& dispatch) {
  using Clock = std::chrono::steady_clock;
  dispatch();
  backend.finish();
  std::vector<double> times;
  for (double total = 0; times.size() < 5 || total < 0.5; total += times.back()) {
    const Clock::time_point start = Clock::now();
    dispatch();
    backend.finish();
    times.push_back(std::chrono::duration<double>(Clock::now() - start).count());
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

void compare(Backend& backend, const std::string& size) {
  std::int64_t m = 0;
  std::int64_t k = 0;
  std::int64_t n = 0;
  char by = 0;
  require(!(std::istringstream(size) >> m >> by >> k >> by >> n).fail(),
          "'{}' is not a size such as 128x768x3072", size);
  const std::array<Descriptor, 3> descriptors = {
      {{DataType::Float32, {m, k}}, {DataType::Float32, {k, n}}, {DataType::Float32, {m, n}}}};
  GraphBuilder builder;
  const Operand product =
      apply("matmul", {builder.input("a", descriptors[0]), builder.input("b", descriptors[1])});
  const auto executable = backend.compile(builder.build({{"c", product}}));

  std::vector<std::unique_ptr<Buffer>> buffers;
  for (const Descriptor& descriptor : descriptors) {
    buffers.push_back(backend.allocate(descriptor));
    buffers.back()->write(generate({.seed = buffers.size()}, descriptor).bytes());
  }
  const std::array inputs = {buffers[0].get(), buffers[1].get()};
  const std::array outputs = {buffers[2].get()};

  const double ours = medianSeconds(backend, [&] { executable->dispatch(inputs, outputs); });
  Tensor ourResult(descriptors[2]);
  outputs[0]->read(ourResult.bytes());

  cl_command_queue queue = openClQueueOf(backend);
  const double theirs = medianSeconds(backend, [&] {
    const clblast::StatusCode status =
        clblast::Gemm(clblast::Layout::kRowMajor, clblast::Transpose::kNo, clblast::Transpose::kNo,
                      m, n, k, 1.0F, openClMemoryOf(*inputs[0]), 0, k, openClMemoryOf(*inputs[1]),
                      0, n, 0.0F, openClMemoryOf(*outputs[0]), 0, n, &queue);
    require(status == clblast::StatusCode::kSuccess, "CLBlast failed with status {}",
            static_cast<int>(status));
  });
  Tensor theirResult(descriptors[2]);
  outputs[0]->read(theirResult.bytes());
  require(relativeDifference({&ourResult, 1}, {&theirResult, 1}) < 1e-4, "the results of {} differ",
          size);

  const double gigaflops = 2e-9 * m * k * n;
  fmt::print("{:>18} {:>12.1f} {:>12.1f} {:>7.2f}\n", size, gigaflops / ours, gigaflops / theirs,
             theirs / ours);
}

}  // namespace
}  // namespace nnconform

int main(int argc, char** argv) try {
  std::vector<std::string> sizes(argv + 1, argv + argc);
  if (sizes.empty()) sizes = {"1024x1024x1024", "128x768x3072", "1x4096x4096", "777x1111x555"};
  const auto backend = nnconform::makeOpenClBackend();
  fmt::print("{}\n{:>18} {:>12} {:>12} {:>7}\n", backend->info().devices.front().name, "GFLOP/s",
             "nnconform", "CLBlast", "ratio");
  for (const std::string& size : sizes) nnconform::compare(*backend, size);
  return 0;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "versus_clblast: %s\n", failure.what());
  return 2;
}
