#include "harness/audit/trial_calls.h"

#include <algorithm>
#include <cmath>

#include "opset/require.h"
#include "testcases/generator/drafter.h"

namespace nnconform {
namespace {

/// Special data comes twice, the second time with only its finite values.
constexpr std::array kTrialStyles = {DataStyle::Ordinary,   DataStyle::Exact,   DataStyle::Wide,
                                     DataStyle::Cancelling, DataStyle::Special, DataStyle::Special};

/// Operators tie sizes together, so a shape is mostly made of the first input's.
Shape guessShape(Random& random, const Shape& first, RankRange ranks) {
  Shape shape(first.begin() + (random.chance(0.5) ? 0 : random.between(0, std::ssize(first))),
              first.end());
  if (!first.empty() && random.chance(0.6) && std::ssize(shape) >= ranks.min &&
      std::ssize(shape) <= ranks.max) {
    return shape;
  }
  shape.resize(random.between(ranks.min, std::clamp<std::int64_t>(3, ranks.min, ranks.max)));
  for (std::int64_t& size : shape) {
    size = first.empty() || random.chance(0.3) ? random.between(1, 4) : random.pick(first);
  }
  return shape;
}

/// Nothing is known of a draft but what builds. Its numbers and lists keep their defaults.
Call guessCall(generator::Drafter& drafter, const Operator& op) {
  Random& random = drafter.random;
  Call call = {&op, {}, op.defaults};
  for (const OperandSpec& spec : op.inputs) {
    std::vector<DataType> types = (spec.allowed.dataTypes & drafter.settings().dataTypes).members();
    if (types.empty()) types = spec.allowed.dataTypes.members();
    const Shape first = call.inputs.empty() ? Shape() : call[0].shape();
    const Descriptor descriptor = {random.pick(types),
                                   guessShape(random, first, spec.allowed.ranks)};
    call.inputs.push_back(spec.presence == OperandSpec::kOptional ? drafter.optional(descriptor)
                                                                  : drafter.operand(descriptor));
  }
  for (const Field& field : call.options.fields()) {
    std::visit(Overloaded{[&](bool* flag) { *flag = random.chance(0.5); },
                          [&](Choice choice) {
                            *choice.index = random.between(0, std::ssize(choice.names) - 1);
                          },
                          [](auto) {}},
               field.value);
  }
  return call;
}

Case guessCase(const Operator& op, std::uint64_t seed, const GeneratorSettings& settings) {
  constexpr int kMostGuesses = 20'000;
  Random seeds(seed);
  for (int guesses = 1;; ++guesses) {
    generator::Drafter drafter(seeds.bits(), settings);
    try {
      NamedOperands outputs;
      for (const Operand& result : drafter.builder().add(guessCall(drafter, op))) {
        outputs.emplace_back(fmt::format("y{}", outputs.size()), result);
      }
      return drafter.finish(std::string(op.name), outputs);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::TypeError) throw;
      if (guesses < kMostGuesses) continue;
      fail(ErrorKind::BadFile, "no small call with the default options builds; the last gave: {}",
           error.what());
    }
  }
}

}  // namespace

Case trialCall(const Operator& op, std::uint64_t number) {
  const std::size_t style = number % kTrialStyles.size();
  const DataType floatType =
      number / kTrialStyles.size() % 2 == 0 ? DataType::Float32 : DataType::Float16;
  const GeneratorSettings settings = {
      .style = kTrialStyles.at(style),
      .maxElements = 24,
      .dataTypes = DataTypeSet{floatType} | kWideIntegers | kEightBitIntegers,
      .constantShare = 0};
  Case call = isDraft(op) ? guessCase(op, number, settings) : generateCase(op, number, settings);
  if (style + 1 < kTrialStyles.size()) return call;
  for (Tensor& input : call.inputs.value()) {
    for (std::int64_t i = 0; i < input.size(); ++i) {
      if (!std::isfinite(input.get(i))) input.set(i, 1);
    }
  }
  return call;
}

}  // namespace nnconform
