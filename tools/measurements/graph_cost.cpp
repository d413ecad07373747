// graph_cost DEVICE FORM OPERATORS
//
// Takes one graph of small tensors through the host API, and prints the time of each stage and the
// process's peak memory.

#include <chrono>
#include <iostream>
#include <random>

#include <fmt/format.h>
#include <sys/resource.h>

#include "accelerated/runtime/graph_builder.h"
#include "best_time.h"

namespace nnconform {
namespace {

using ml::Operands;

const Descriptor kMatrix = {DataType::Float32, {8, 8}};

/// Each form adds about `count` operators, and gives the outputs.
using Form = Operands (*)(ml::GraphBuilder& builder, int count);

Operand weights(ml::GraphBuilder& builder) {
  return builder.constant(kMatrix, Tensor(kMatrix).bytes());
}

/// Element-wise operators in no repeating order, so that no two fused steps are alike.
Operands chain(ml::GraphBuilder& builder, int count) {
  const Operand x = builder.input("x", kMatrix);
  std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): runs must be repeatable.
  Operand y = x;
  for (int i = 0; i < count; ++i) {
    const auto choice = random() % 4;
    y = choice == 0   ? builder.add(y, x)
        : choice == 1 ? builder.mul(y, x)
        : choice == 2 ? builder.tanh(y)
                      : builder.abs(y);
  }
  return {y};
}

/// Dense layers, each with two constants of its own.
Operands layers(ml::GraphBuilder& builder, int count) {
  Operand y = builder.input("x", kMatrix);
  for (int i = 0; i < count; i += 2) {
    y = builder.add(builder.matmul(y, weights(builder)), weights(builder));
  }
  return {y};
}

/// Branches of one input that are all alive at once, and are then joined in pairs.
Operands fan(ml::GraphBuilder& builder, int count) {
  const Operand x = builder.input("x", kMatrix);
  Operands values;
  for (int i = 0; i < count; i += 2) values.push_back(builder.softmax(x, 1));
  for (std::size_t i = 0; i + 1 < values.size(); i += 2) {
    values.push_back(builder.matmul(values[i], values[i + 1]));
  }
  return {values.back()};
}

/// Work on constants alone, which compiling does.
Operands folded(ml::GraphBuilder& builder, int count) {
  Operand y = weights(builder);
  for (int i = 1; i < count; ++i) y = builder.matmul(y, weights(builder));
  return {builder.add(y, builder.input("x", kMatrix))};
}

/// An input and an output for each operator.
Operands ports(ml::GraphBuilder& builder, int count) {
  Operands outputs;
  for (int i = 0; i < count; ++i) {
    outputs.push_back(builder.relu(builder.input(fmt::format("x{}", count - i), kMatrix)));
  }
  return outputs;
}

void measure(const std::string& device, Form form, int count) {
  auto last = std::chrono::steady_clock::now();
  const auto lap = [&] {
    const auto start = std::exchange(last, std::chrono::steady_clock::now());
    return std::chrono::duration<double, std::milli>(last - start).count();
  };
  const ml::Context context({.devices = device});
  const double opening = lap();

  ml::GraphBuilder builder(context);
  NamedOperands outputs;
  for (const Operand& y : form(builder, count)) {
    outputs.emplace_back(fmt::format("y{}", outputs.size()), y);
  }
  const Graph portable = builder.finish(outputs);
  const double building = lap();
  const ml::Graph graph = context.compile(portable);
  const double compiling = lap();

  ml::HostTensors inputs;
  for (const auto& [name, descriptor] : graph.inputs()) inputs.emplace(name, descriptor);
  const auto compute = [&] { context.compute(graph, inputs); };
  const double first = bestTimes(1, {compute})[0];
  const double later = bestTimes(3, {compute})[0];
  rusage usage = {};
  getrusage(RUSAGE_SELF, &usage);
  std::cout << fmt::format("ms: context {:.2f}, build {:.2f}, compile {:.2f}, ", opening, building,
                           compiling)
            << fmt::format("first compute {:.3f}, later {:.3f}; peak {} MiB\n", first * 1e3,
                           later * 1e3, usage.ru_maxrss >> 10);
}

}  // namespace
}  // namespace nnconform

int main(int count, char** words) try {
  using namespace nnconform;
  const std::map<std::string, Form> forms = {
      {"chain", chain}, {"layers", layers}, {"fan", fan}, {"folded", folded}, {"ports", ports}};
  if (count != 4 || !forms.contains(words[2])) {
    throw std::invalid_argument("usage: graph_cost DEVICE chain|layers|fan|folded|ports OPERATORS");
  }
  measure(words[1], forms.at(words[2]), std::stoi(words[3]));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
