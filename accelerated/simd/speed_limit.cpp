#include "accelerated/simd/speed_limit.h"

#include <chrono>
#include <cmath>

#include "accelerated/compiler/compile.h"
#include "accelerated/simd/operation.h"
#include "accelerated/simd/workers.h"

namespace nnconform::simd {
namespace {

/// The best of several times that all threads take to do `work(thread)` once each.
double bestSeconds(Workers& workers, const std::function<void(Index)>& work) {
  constexpr int kTries = 12;
  double best = INFINITY;
  for (int i = 0; i < kTries; ++i) {
    const auto start = std::chrono::steady_clock::now();
    workers.run(workers.count(), [&](Index task, int /*thread*/) { work(task); });
    best = std::min(
        best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return best;
}

double secondsToMultiply(const Kernels& kernels, Workers& workers, double multiplyAdds) {
  constexpr Index kRounds = 200'000;
  if (multiplyAdds == 0) return 0;
  const double seconds = bestSeconds(workers, [&](Index) { kernels.exerciseMultipliers(kRounds); });
  const Index done = kernels.exerciseMultipliers(1) * kRounds * workers.count();
  return seconds * multiplyAdds / static_cast<double>(done);
}

/// Copies what it can, and then only reads or only writes the rest.
double secondsToMove(const Kernels& kernels, Workers& workers, Index bytesRead,
                     Index bytesWritten) {
  const auto share = [&](Index bytes) { return bytes / Index{sizeof(float)} / workers.count(); };
  const Index reads = share(bytesRead);
  const Index writes = share(bytesWritten);
  const Index copies = std::min(reads, writes);
  const Memory source(bytesRead);
  const Memory target(bytesWritten);
  return bestSeconds(workers, [&](Index thread) {
    const Tile from = Tile{source.data(), DataType::Float32, 0, 1}.at(0, thread * reads);
    const Tile to = Tile{target.data(), DataType::Float32, 0, 1}.at(0, thread * writes);
    kernels.copy(to, from, 1, copies);
    fill(kernels, to.at(0, copies), 1, writes - copies, 0);
    if (reads - copies < kernels.width) return;
    float sum = 0;
    kernels.foldRows({Fold::Sum, from.at(0, copies), 1, reads - copies, &sum});
  });
}

}  // namespace
}  // namespace nnconform::simd

namespace nnconform {

double leastSeconds(const Graph& graph, int threads) {
  std::int64_t read = 0;
  std::int64_t written = 0;
  for (const OperandInfo& operand : graph.operands) {
    if (operand.constant) read += operand.descriptor.byteLength();
  }
  for (const Port& port : graph.inputs) read += graph.descriptor(port.operand).byteLength();
  for (const Port& port : graph.outputs) written += graph.descriptor(port.operand).byteLength();
  double multiplyAdds = 0;
  for (const compiler::Step& step : compiler::compile(graph).steps) {
    multiplyAdds += compiler::multiplyAddsOf(step);
  }
  const simd::Kernels& kernels = simd::availableKernels().front();
  simd::Workers workers(threads);
  return std::max(simd::secondsToMultiply(kernels, workers, multiplyAdds),
                  simd::secondsToMove(kernels, workers, read, written));
}

}  // namespace nnconform
