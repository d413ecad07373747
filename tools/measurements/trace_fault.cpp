// trace_fault MODEL LAYER
//
// Judges the SIMD backend on a model, with one weight of its LAYERth convolution left out. It exits
// with 0 if the judge blames that convolution.

#include <algorithm>
#include <iostream>

#include "accelerated/simd/backend.h"
#include "harness/judge/judge.h"
#include "testcases/model_case.h"

namespace nnconform {
namespace {

bool tracesFault(const std::filesystem::path& file, std::size_t layer) {
  const Case model = readModelCases(file).at(0).load();
  std::vector<const Node*> convolutions;
  for (const Node& node : model.graph.nodes) {
    if (node.op->name == "conv2d") convolutions.push_back(&node);
  }
  const Node& victim = *convolutions.at(layer);
  const std::shared_ptr<const Tensor> filter = model.graph.operands[victim.inputs[1]].constant;
  if (!filter) throw std::invalid_argument("that layer's filter is not a constant");
  const auto spoiled = std::make_shared<Tensor>(*filter);
  spoiled->set(spoiled->size() / 2, 0);

  const auto backend = makeSimdBackend();
  const auto run = [&](Graph graph, std::span<const Tensor> inputs) {
    for (OperandInfo& operand : graph.operands) {
      if (operand.constant == filter) operand.constant = spoiled;
    }
    return compute(*backend, graph, inputs);
  };
  const Profile profile = loadProfile("default");
  Judge judge(profile, model);
  const Verdict verdict = judge.judge(run(model.graph, *model.inputs), run);
  std::cout << "seeded in " << model.graph.operands[victim.outputs[0]].name << '\n'
            << name(verdict.status) << ": " << verdict.reason << '\n';
  const std::optional<Case>& culprit = judge.culprit();
  return culprit && culprit->graph.nodes.size() == 1 &&
         std::ranges::count(culprit->graph.operands, filter, &OperandInfo::constant) == 1;
}

}  // namespace
}  // namespace nnconform

int main(int count, char** words) try {
  if (count != 3) throw std::invalid_argument("usage: trace_fault MODEL LAYER");
  return nnconform::tracesFault(words[1], std::stoul(words[2])) ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
