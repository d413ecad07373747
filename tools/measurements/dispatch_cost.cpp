// The cost of adding two tensors of four elements, through the host API and through ONNX Runtime.

#include <iostream>

#include <fmt/format.h>

#include "accelerated/runtime/graph_builder.h"
#include "best_time.h"
#include "harness/adapters/onnxruntime/backend.h"

namespace nnconform {
namespace {

constexpr int kCalls = 10000;
constexpr int kRounds = 20;

void compareDispatches() {
  const ml::Context context({.accelerated = false});
  const Descriptor four = {DataType::Float32, {4}};
  ml::GraphBuilder builder(context);
  const Graph sum =
      builder.finish({{"y", builder.add(builder.input("a", four), builder.input("b", four))}});
  const ml::Graph graph = context.compile(sum);
  const auto newTensor = [&] { return context.createTensor({four.dataType, four.shape, true}); };
  const ml::Tensor a = newTensor();
  const ml::Tensor b = newTensor();
  const ml::Tensor y = newTensor();
  const ml::HostTensors values = {{"a", Tensor(four)}, {"b", Tensor(four)}};
  const auto dispatch = [&] { context.dispatch(graph, {{"a", a}, {"b", b}}, {{"y", y}}); };

  const auto peer = makeOnnxRuntimeBackend(1);
  BoundGraph bound(*peer, sum);

  const auto repeated = [&](auto call) {
    return [&, call] {
      for (int i = 0; i < kCalls; ++i) call();
      context.finish().get();
    };
  };
  const std::vector<double> seconds =
      bestTimes(kRounds, {repeated([&] { bound.dispatch(); }), repeated(dispatch),
                          repeated([&] { context.compute(graph, values); }), repeated([&] {
                            dispatch();
                            context.readTensor(y).get();
                          })});
  const double* next = seconds.data();
  for (const char* name : {"ONNX Runtime, bound tensors", "dispatch, queued", "compute",
                           "dispatch, then wait for a read"}) {
    std::cout << fmt::format("{:<32} {:6.2f} µs\n", name, *next++ / kCalls * 1e6);
  }
}

}  // namespace
}  // namespace nnconform

int main() try { nnconform::compareDispatches(); } catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
