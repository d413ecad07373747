// model_speed THREADS [NAME=SIZE]... MODEL...
//
// Compares our import on the SIMD backend with ONNX Runtime on the original file: the time to load
// and compile, the time to run, and the results. It exits with 1 if the results differ.

#include <array>
#include <iostream>

#include <fmt/format.h>

#include "accelerated/simd/backend.h"
#include "best_time.h"
#include "harness/adapters/onnxruntime/backend.h"
#include "opset/file.h"
#include "relative_difference.h"
#include "testcases/model_case.h"
#include "tools/benchmarks/timing.h"

namespace nnconform {
namespace {

constexpr int kLoads = 3;
constexpr int kTurns = 5;
constexpr int kRunsInATurn = 3;
/// Two sound float32 evaluations of these networks differ by about a hundredth of this.
constexpr double kMostDifference = 1e-4;

bool compareModel(const std::filesystem::path& file, const ModelSettings& settings, int threads) {
  const auto simd = makeSimdBackend(threads);
  const auto peer = makeOnnxRuntimeBackend(threads);
  const Case model = readModelCases(file, settings).at(0).load();
  const auto loadOurs = [&] {
    return simd->compile(OnnxModel(file).toGraph({settings.dimensions}));
  };
  const auto loadTheirs = [&] {
    ExportedModel original = {readFile(file)};
    for (const Port& port : model.graph.inputs) original.inputs.push_back(port.name);
    for (const Port& port : model.graph.outputs) original.outputs.push_back(port.name);
    return peer->compileModel(std::move(original));
  };
  const std::vector<double> load = bestTimes(kLoads, {loadOurs, loadTheirs});

  BoundGraph ours(*simd, model.graph);
  BoundGraph theirs(*peer, model.graph, loadTheirs());
  const double difference =
      relativeDifference(ours.compute(*model.inputs), theirs.compute(*model.inputs));
  std::array<double, 2> run = {INFINITY, INFINITY};
  for (int turn = 0; turn < 2 * kTurns; ++turn) {
    BoundGraph& graph = turn % 2 == 0 ? ours : theirs;
    waitForIdleThreads();
    run[turn % 2] =
        std::min(run[turn % 2], bestTimes(kRunsInATurn, {[&] { graph.dispatch(); }})[0]);
  }
  std::cout << fmt::format("| {} | {:.0f} | {:.0f} | {:.2f} | {:.2f} | {:.0e} |", model.name,
                           load[0] * 1e3, load[1] * 1e3, run[0] * 1e3, run[1] * 1e3, difference)
            << '\n'
            << std::flush;
  return difference <= kMostDifference;
}

}  // namespace
}  // namespace nnconform

int main(int count, char** words) try {
  const std::vector<std::string> arguments(words + 1, words + count);
  if (arguments.size() < 2) {
    throw std::invalid_argument("usage: model_speed THREADS [NAME=SIZE]... MODEL...");
  }
  std::cout << "| model | load, ms | ONNX Runtime | run, ms | ONNX Runtime | difference |\n";
  nnconform::ModelSettings settings;
  bool allAgree = true;
  for (const std::string& argument : std::span(arguments).subspan(1)) {
    if (const std::size_t equals = argument.rfind('='); equals != std::string::npos) {
      settings.dimensions[argument.substr(0, equals)] = std::stoll(argument.substr(equals + 1));
    } else {
      allAgree &= nnconform::compareModel(argument, settings, std::stoi(arguments[0]));
    }
  }
  return allAgree ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
