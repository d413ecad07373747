// Times the reference beside plain double arithmetic, and the judge beside the reference, on one
// thread, in CPU time.
//
//     reference_speed [PART OF A WORKLOAD'S NAME] [float32 | float16] [PROFILE]

#include <algorithm>
#include <cmath>
#include <ctime>
#include <numbers>

#include <cblas.h>
#include <fmt/format.h>
#include <oneapi/tbb/global_control.h>

#include "accelerated/simd/backend.h"
#include "harness/judge/judge.h"
#include "opset/expression.h"
#include "opset/operators/activation.h"
#include "opset/operators/convolution.h"
#include "opset/operators/normalization.h"
#include "opset/operators/pooling.h"
#include "opset/operators/recurrent.h"
#include "opset/operators/reduction.h"
#include "opset/operators/resample.h"
#include "reference/reference.h"
#include "reference/tolerance/emulation.h"
#include "testcases/recipe.h"

namespace nnconform {
namespace {

/// Makes the plain computation, from the inputs.
using Baseline = std::function<std::function<void()>(const std::vector<Tensor>&)>;

struct Workload {
  std::string_view name;  ///< Its first word is the operator.
  std::vector<Shape> shapes;
  Baseline baseline;
  Options options;
  Operand (*buildGraph)(const Operands&) = nullptr;  ///< In place of the one operator.
};

double bestSeconds(const std::function<void()>& work) {
  double best = INFINITY;
  for (int round = 0; round < 3; ++round) {
    const std::clock_t start = std::clock();
    work();
    best = std::min(best, static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
  }
  return best;
}

template <class Formula>
Baseline loop(Formula formula) {
  return [=](const std::vector<Tensor>& inputs) {
    return [=, &inputs, output = inputs.front()]() mutable {
      const float* const a = inputs.front().elements<float>().data();
      const float* const b = inputs.back().elements<float>().data();
      const std::span<float> y = output.elements<float>();
      for (std::size_t i = 0; i < y.size(); ++i) y[i] = static_cast<float>(formula(a[i], b[i]));
    };
  };
}

/// A double product of this size, on operands that are already laid out for it.
Baseline blas(int m, int k, int n) {
  return [=](const std::vector<Tensor>& /*inputs*/) {
    const auto matrix = [](std::size_t rows, std::size_t columns) {
      return std::vector(rows * columns, 1.5);
    };
    return [=, a = matrix(m, k), b = matrix(k, n), c = matrix(m, n)]() mutable {
      cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, m, n, k, 1, a.data(), k, b.data(), n,
                  0, c.data(), n);
    };
  };
}

Operand buildAttention(const Operands& x) {
  const Operand scores = nnconform::apply("matmul", {x[0], x[1]}) * scalar(x[0], 1.0 / 40);
  return nnconform::apply("matmul",
                          {nnconform::apply("softmax", {scores}, SoftmaxOptions{2}), x[2]});
}

/// Layers of `op` and `relu`, scaled so that the activations keep their size.
Operand buildLayers(std::string_view op, const Operands& x, const Options& options = {}) {
  Operand y = x[0];
  for (const Operand& weights : std::span(x).subspan(1)) {
    const double scale = 0.6 * std::sqrt(static_cast<double>(weights.shape()[0]) /
                                         static_cast<double>(weights.descriptor().elementCount()));
    y = nnconform::apply(op, {nnconform::apply("relu", {y}), weights}, options) * scalar(y, scale);
  }
  return y;
}

Operand buildPerceptron(const Operands& x) { return buildLayers("matmul", x); }

Operand buildConvolutions(const Operands& x) {
  return buildLayers("conv2d", x, Conv2dOptions{.padding = {1, 1, 1, 1}});
}

std::vector<Workload> workloads() {
  const Shape dense = {512, 512};
  const Shape filter = {32, 32, 3, 3};
  const std::vector<Shape> one = {{1 << 20}};
  const std::vector<Shape> two = {{1 << 20}, {1 << 20}};
  const auto limit = [](double x, double high) { return std::min(std::max(x, 0.0), high); };
  return {
      {"add", two, loop([](double a, double b) { return a + b; })},
      {"div", two, loop([](double a, double b) { return a / b; })},
      {"max", two, loop([](double a, double b) { return std::max(a, b); })},
      {"pow", two, loop([](double a, double b) { return std::pow(a, b); })},
      {"relu", one, loop([](double x, double) { return std::max(x, 0.0); })},
      {"leakyRelu", one, loop([](double x, double) { return x < 0 ? 0.01 * x : x; })},
      {"linear", one, loop([](double x, double) { return 0.3 * x + 0.7; }),
       LinearOptions{0.3, 0.7}},
      {"hardSigmoid", one, loop([=](double x, double) { return limit(0.2 * x + 0.5, 1); })},
      {"hardSwish", one, loop([=](double x, double) { return x * limit(x + 3, 6) / 6; })},
      {"softsign", one, loop([](double x, double) { return x / (1 + std::abs(x)); })},
      {"exp", one, loop([](double x, double) { return std::exp(x); })},
      {"log", one, loop([](double x, double) { return std::log(x); })},
      {"tan", one, loop([](double x, double) { return std::tan(x); })},
      {"tanh", one, loop([](double x, double) { return std::tanh(x); })},
      {"elu", one, loop([](double x, double) { return x < 0 ? std::exp(x) - 1 : x; })},
      {"sigmoid", one, loop([](double x, double) { return 1 / (1 + std::exp(-x)); })},
      {"softplus", one, loop([](double x, double) { return std::log(1 + std::exp(x)); })},
      {"gelu", one,
       loop([](double x, double) { return x / 2 * (1 + std::erf(x / std::numbers::sqrt2)); })},
      {"matmul 1024x1024x1024", {{1024, 1024}, {1024, 1024}}, blas(1024, 1024, 1024)},
      {"matmul 128x768x3072", {{128, 768}, {768, 3072}}, blas(128, 768, 3072)},
      {"matmul 1x4096x4096", {{1, 4096}, {4096, 4096}}, blas(1, 4096, 4096)},
      {"conv2d 3x3, 64 to 64",
       {{1, 64, 56, 56}, {64, 64, 3, 3}},
       blas(64, 576, 3136),
       Conv2dOptions{.padding = {1, 1, 1, 1}}},
      {"conv2d 1x1, 256 to 64", {{1, 256, 56, 56}, {64, 256, 1, 1}}, blas(64, 256, 3136)},
      {"conv2d depthwise", {{1, 144, 56, 56}, {144, 1, 3, 3}}, {}, Conv2dOptions{.groups = 144}},
      {"convTranspose2d", {{1, 32, 40, 40}, {32, 32, 3, 3}}},
      {"averagePool2d", {{1, 64, 112, 112}}, {}, Pool2dOptions{.windowDimensions = {{3, 3}}}},
      {"resample2d",
       {{1, 16, 100, 100}},
       {},
       Resample2dOptions{.mode = Interpolation::Linear, .sizes = {{233, 171}}}},
      {"reduceSum 1024x1024", {{1024, 1024}}, {}, ReduceOptions{.axes = {{1}}}},
      {"reduceSum 1x1048576", one},
      {"reduceMean 3x262144", {{3, 1 << 18}}, {}, ReduceOptions{.axes = {{0}}}},
      {"reduceL2", {{1024, 1024}}, {}, ReduceOptions{.axes = {{1}}}},
      {"reduceLogSumExp", {{1024, 1024}}, {}, ReduceOptions{.axes = {{1}}}},
      {"cumulativeSum", {{1024, 1024}}, {}, CumulativeSumOptions{1}},
      {"softmax 2048x512", {{2048, 512}}, {}, SoftmaxOptions{1}},
      {"softmax 16x50257", {{16, 50257}}, {}, SoftmaxOptions{1}},
      {"batchNormalization", {{1, 64, 112, 112}, {64}, {64}}},
      {"instanceNormalization", {{1, 64, 112, 112}}},
      {"layerNormalization", {{1024, 768}}},
      {"lstmCell",
       {{32, 256}, {1024, 256}, {1024, 256}, {32, 256}, {32, 256}},
       {},
       LstmCellOptions{.hiddenSize = 256}},
      {"attention 4x512x64", {{4, 512, 64}, {4, 64, 512}, {4, 512, 64}}, {}, {}, buildAttention},
      {"4 dense layers, 128 rows",
       {{128, 512}, dense, dense, dense, dense},
       {},
       {},
       buildPerceptron},
      {"4 dense layers, 1 row", {{1, 512}, dense, dense, dense, dense}, {}, {}, buildPerceptron},
      {"3 convolution layers",
       {{1, 32, 56, 56}, filter, filter, filter},
       {},
       {},
       buildConvolutions},
  };
}

Case caseWith(const Workload& workload, DataType type, Recipe recipe) {
  const std::string_view op = workload.name.substr(0, workload.name.find(' '));
  if (op == "log" || op == "pow" || op == "batchNormalization") recipe.min = 0;
  GraphBuilder builder;
  std::vector<Operand> operands;
  std::vector<Tensor> inputs;
  for (const Shape& shape : workload.shapes) {
    ++recipe.seed;
    inputs.push_back(generate(recipe, {type, shape}));
    operands.push_back(builder.input(std::to_string(recipe.seed), inputs.back().descriptor()));
  }
  NamedOperands outputs;
  for (const Operand& result : workload.buildGraph != nullptr
                                   ? Operands{workload.buildGraph(operands)}
                                   : applyAll(op, operands, workload.options)) {
    outputs.emplace_back(fmt::format("y{}", outputs.size()), result);
  }
  return {"", builder.build(outputs), inputs};
}

double referenceSeconds(const Case& test) {
  const auto backend = makeReferenceBackend(1);
  BoundGraph bound(*backend, test.graph);
  bound.writeInputs(*test.inputs);
  return bestSeconds([&] { bound.dispatch(); });
}

/// `outputs` with the first one's last `count` elements set to 0.
std::vector<Tensor> zeroLastElements(std::vector<Tensor> outputs, std::int64_t count) {
  std::ranges::fill(outputs[0].bytes().last(count * byteSize(outputs[0].dataType())), std::byte{0});
  return outputs;
}

void measure(const Workload& workload, DataType type, const Profile& profile) {
  const Case random = caseWith(workload, type, {.min = -4, .max = 4});
  const double seconds = referenceSeconds(random);
  const bool hasBaseline = workload.baseline && type == DataType::Float32;
  const double plain = hasBaseline ? bestSeconds(workload.baseline(*random.inputs)) : NAN;
  double hardest = 0;
  for (const Recipe& recipe :
       {Recipe{.kind = Recipe::kChoice, .values = {0}}, Recipe{.kind = Recipe::kIntegers},
        Recipe{.kind = Recipe::kIntegers, .min = 4096, .max = 5792}}) {
    hardest = std::max(hardest, referenceSeconds(caseWith(workload, type, recipe)));
  }
  const double alone = bestSeconds([&] { reference::evaluate(random.graph, *random.inputs); });
  const auto judging = [&](const std::vector<Tensor>& outputs) {
    return bestSeconds([&] { Judge(profile, random).judge(outputs); }) / alone;
  };
  const std::vector<Tensor> simd =
      BoundGraph(*makeSimdBackend(1), random.graph).compute(*random.inputs);
  const std::vector<Tensor> serial = reference::Emulator(random.graph, *random.inputs, profile)
                                         .emulate({.narrow = profile.name == "default"});
  const std::int64_t size = simd[0].size();
  fmt::print("{:26}{:10.2f}{:10.1f}{:10.1f}{:10.1f}{:10.1f}{:10.1f}{:10.1f}\n", workload.name,
             seconds * 1e3, seconds / plain, hardest / seconds, judging(simd), judging(serial),
             judging(zeroLastElements(simd, std::min<std::int64_t>(size, 64))),
             judging(zeroLastElements(simd, size)));
  std::fflush(stdout);
}

}  // namespace
}  // namespace nnconform

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): a benchmark may just stop.
  const tbb::global_control oneThread(tbb::global_control::max_allowed_parallelism, 1);
  openblas_set_num_threads(1);
  const std::string_view part = argc > 1 ? argv[1] : "";
  const bool narrow = argc > 2 && std::string_view(argv[2]) == "float16";
  const auto type = narrow ? nnconform::DataType::Float16 : nnconform::DataType::Float32;
  const nnconform::Profile profile = nnconform::loadProfile(argc > 3 ? argv[3] : "default");
  fmt::print("{:26}{:>10}{:>10}{:>10}{:>10}{:>10}{:>10}{:>10}\n", "workload", "ms", "x plain",
             "hard data", "simd", "serial", "64 zeros", "all zeros");
  for (const auto& workload : nnconform::workloads()) {
    if (workload.name.find(part) != std::string_view::npos) measure(workload, type, profile);
  }
}
