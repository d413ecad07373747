#pragma once

// What the judge's tests share.

#include <cstdlib>
#include <string>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "harness/judge/judge.h"
#include "opset/expression.h"
#include "reference/reference.h"
#include "reference/tolerance/emulation.h"
#include "testcases/generator.h"
#include "testcases/recipe.h"

namespace nnconform {

inline const Profile& profileNamed(const std::string& name) {
  static std::map<std::string, Profile> profiles;
  if (!profiles.contains(name)) profiles.emplace(name, loadProfile(name));
  return profiles.at(name);
}

inline Verdict verdictOn(const Case& test, const std::vector<Tensor>& outputs,
                         const std::string& profile = "default") {
  return Judge(profileNamed(profile), test).judgeRecorded(outputs);
}

inline std::string toString(const Verdict& verdict) {
  std::string text = std::string(name(verdict.status)) + ": " + verdict.reason;
  for (const WrongElement& wrong : verdict.worst) {
    text += "\n  " + testing::PrintToString(wrong.index) + " (" + wrong.inputs + ") is " +
            wrong.computed + ", true " + wrong.expected + ", allowed " + wrong.allowed;
  }
  return text;
}

/// A case whose one output is what `build` makes of the inputs.
template <class Build>
Case caseOf(std::vector<Tensor> inputs, Build build) {
  GraphBuilder builder;
  std::vector<Operand> operands;
  for (const Tensor& input : inputs) {
    const std::string name(1, static_cast<char>('a' + operands.size()));
    operands.push_back(builder.input(name, input.descriptor()));
  }
  return {"test", builder.build({{"y", build(operands)}}), std::move(inputs)};
}

inline Case caseOf(std::string_view op, std::vector<Tensor> inputs, const Options& options = {}) {
  return caseOf(std::move(inputs),
                [&](const std::vector<Operand>& x) { return nnconform::apply(op, x, options); });
}

inline Tensor listOf(DataType type, const std::vector<Number>& values) {
  return {{type, {std::ssize(values)}}, values};
}

inline Tensor randomTensor(DataType type, Shape shape, std::uint64_t seed, Number min = -1,
                           Number max = 1) {
  return generate({.min = min, .max = max, .seed = seed}, {type, std::move(shape)});
}

inline std::vector<Tensor> referenceOn(const Case& test) {
  return reference::evaluate(test.graph, *test.inputs);
}

inline std::vector<Tensor> emulateCase(const Case& test, const reference::EmulationConfig& config,
                                       const std::string& profile = "default") {
  return reference::Emulator(test.graph, *test.inputs, profileNamed(profile)).emulate(config);
}

inline constexpr DataType kF32 = DataType::Float32;
inline constexpr DataType kF16 = DataType::Float16;
inline constexpr DataType kI32 = DataType::Int32;

/// The verdict on a case's one output if it holds `values`.
inline Verdict judgeValues(const Case& test, const std::vector<Number>& values,
                           const std::string& profile = "default") {
  return verdictOn(test, {Tensor(test.graph.descriptor(test.graph.outputs[0].operand), values)},
                   profile);
}

inline Status statusOf(const Case& test, const std::vector<Number>& values,
                       const std::string& profile = "default") {
  return judgeValues(test, values, profile).status;
}

inline Case makeProductCase(DataType type, std::int64_t side, std::int64_t depth) {
  return caseOf("matmul",
                {randomTensor(type, {side, depth}, 1), randomTensor(type, {depth, side}, 2)});
}

/// How many random cases each operator gets in each style of data. NNCONFORM_SEEDS sets it, for a
/// long run.
inline std::uint64_t seedCount() {
  const char* const text = std::getenv("NNCONFORM_SEEDS");
  return text == nullptr ? 6 : std::stoull(text);
}

inline GeneratorSettings settingsFor(std::uint64_t seed) {
  const std::uint64_t round = seed / kDataStyleNames.size();
  return {.style = static_cast<DataStyle>(seed % kDataStyleNames.size()),
          .maxElements = round % 16 == 5 ? 4096 : 128,
          .dataTypes = round % 8 == 7 ? kAnyType : kFloats};
}

}  // namespace nnconform
