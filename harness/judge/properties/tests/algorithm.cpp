#include "algorithm.h"

#include <array>
#include <format>
#include <utility>

namespace nnconform::properties {

Algorithm drawStrictAlgorithm(Random& random) {
  using enum SumOrder;
  Algorithm algorithm;
  algorithm.order = random.pick({Serial, Reversed, Lanes, Blocked, SplitK, Pairwise, PerTap});
  switch (algorithm.order) {
    case Lanes:
      algorithm.orderSize = 1U << random.between(1, 6);
      break;
    case Blocked:
      algorithm.orderSize = random.pick({4, 8, 16, 32, 64, 128, 256, 384, 512});
      break;
    case SplitK:
      algorithm.orderSize = random.pick({2, 3, 4, 6, 8, 16, 32});
      break;
    case Pairwise:
      algorithm.orderSize = random.pick({1, 8, 128});
      break;
    default:
      break;
  }
  for (bool* flag : {&algorithm.usesFma, &algorithm.addsBiasFirst, &algorithm.isTapMajor,
                     &algorithm.skipsPadding, &algorithm.multipliesByReciprocal,
                     &algorithm.usesOnePass, &algorithm.keepsFloat32Intermediates}) {
    *flag = random.chance(0.5);
  }
  // Otherwise the folded weights would be rounded to float16.
  algorithm.foldsConstants = algorithm.keepsFloat32Intermediates && random.chance(0.5);
  if (!algorithm.foldsConstants && random.chance(0.25)) {
    algorithm.matrixUnit = random.pick({kV100, kA100, kH100});
  }
  algorithm.requantization = random.pick({Requantization::None, Requantization::FloatMultiplier});
  return algorithm;
}

Algorithm drawConformingAlgorithm(Random& random) {
  Algorithm algorithm = drawStrictAlgorithm(random);
  algorithm.foldsConstants = random.chance(0.5);
  algorithm.flushesSubnormals = random.chance(0.2);
  algorithm.requantization = static_cast<Requantization>(random.between(0, 3));
  if (random.chance(0.4)) {
    algorithm.accumulatesInFloat16 = true;
    algorithm.keepsFloat32Intermediates = false;
    algorithm.matrixUnit.reset();
  } else {
    algorithm.convolutionMethod = static_cast<ConvolutionMethod>(random.between(0, 3));
  }
  return algorithm;
}

std::string describeAlgorithm(const Algorithm& algorithm) {
  constexpr std::array kOrderNames = {"serial", "reversed", "lanes", "blocked",
                                      "splitK", "pairwise", "perTap"};
  constexpr std::array kMethodNames = {"", " winograd2x2", " winograd4x4", " fft"};
  constexpr std::array kRequantizationNames = {"", " floatMultiplier", " fixedPoint31",
                                               " fixedPoint15"};
  std::string text = std::format(
      "{}({}){}{}", kOrderNames.at(std::to_underlying(algorithm.order)), algorithm.orderSize,
      kMethodNames.at(std::to_underlying(algorithm.convolutionMethod)),
      kRequantizationNames.at(std::to_underlying(algorithm.requantization)));
  if (algorithm.matrixUnit) text += std::format(" matrixUnit({})", algorithm.matrixUnit->blockSize);
  for (const auto& [isSet, flagName] : {std::pair{algorithm.usesFma, " fma"},
                                        {algorithm.accumulatesInFloat16, " float16Accumulator"},
                                        {algorithm.addsBiasFirst, " biasFirst"},
                                        {algorithm.isTapMajor, " tapMajor"},
                                        {algorithm.skipsPadding, " skipsPadding"},
                                        {algorithm.multipliesByReciprocal, " reciprocal"},
                                        {algorithm.usesOnePass, " onePass"},
                                        {algorithm.keepsFloat32Intermediates, " wideIntermediates"},
                                        {algorithm.foldsConstants, " folded"},
                                        {algorithm.flushesSubnormals, " flushToZero"}}) {
    if (isSet) text += flagName;
  }
  return text;
}

}  // namespace nnconform::properties
