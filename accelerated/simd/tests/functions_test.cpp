// The shared float32 functions against the C library's double-precision ones.

#include <bit>
#include <cmath>
#include <cstdlib>
#include <numbers>

#include <gtest/gtest.h>

#include "accelerated/simd/kernels.h"

namespace nnconform::simd {
namespace {

using compiler::Op;

/// A wrong sign, even of a zero, and a NaN on one side only are infinitely far off.
double ulpsOff(float computed, double truth) {
  if (std::isnan(truth) || std::isnan(computed)) {
    return std::isnan(truth) == std::isnan(computed) ? 0 : INFINITY;
  }
  if (std::signbit(computed) != std::signbit(truth)) return INFINITY;
  const auto bounded = [](double x) { return std::fmin(std::abs(x), 0x1p128); };
  const int exponent = std::max(std::ilogb(bounded(truth)), -126);
  return std::ldexp(std::abs(bounded(computed) - bounded(truth)), 23 - exponent);
}

struct Function {
  const char* name;
  Op op;
  double (*truth)(double);
};

const std::vector<Function> kFunctions = {
    {"exp", Op::Exp, [](double x) { return std::exp(x); }},
    {"log", Op::Log, [](double x) { return std::log(x); }},
    {"sin", Op::Sin, [](double x) { return std::sin(x); }},
    {"cos", Op::Cos, [](double x) { return std::cos(x); }},
    {"tan", Op::Tan, [](double x) { return std::tan(x); }},
    {"erf", Op::Erf, [](double x) { return std::erf(x); }},
    {"tanh", Op::Tanh, [](double x) { return std::tanh(x); }},
    {"sigmoid", Op::Sigmoid, [](double x) { return 1 / (1 + std::exp(-x)); }},
    {"gelu", Op::Gelu,
     [](double x) { return x < -99 ? -0.0 : x / 2 * std::erfc(-x / std::numbers::sqrt2); }},
    {"elu", Op::Elu, [](double x) { return x < 0 ? std::expm1(x) : x; }},
    {"softplus", Op::Softplus, [](double x) { return x > 99 ? x : std::log1p(std::exp(x)); }},
    {"softsign", Op::Softsign,
     [](double x) { return std::isinf(x) ? std::copysign(1, x) : x / (1 + std::abs(x)); }},
};

std::vector<float> evaluate(const Kernels& kernels, Op op, std::vector<float> x,
                            std::vector<float> y) {
  std::vector<float> results(x.size());
  const std::array operands = {floatTile(results.data(), 0), floatTile(x.data(), 0),
                               floatTile(y.data(), 0)};
  kernels.findElementKernel(op, DataType::Float32, DataType::Float32)
      .run(operands.data(), 1, std::ssize(x));
  return results;
}

const std::vector<float> kSpecials = {0.0F,
                                      -0.0F,
                                      1,
                                      -1,
                                      2,
                                      -2,
                                      0.5F,
                                      -0.5F,
                                      3,
                                      -3,
                                      INFINITY,
                                      -INFINITY,
                                      NAN,
                                      0x1p-149F,
                                      -0x1p-149F,
                                      0x1.fffffep127F,
                                      -0x1.fffffep127F,
                                      0x1.fffffep23F};

/// NNCONFORM_ULP_STEP=1 tries every float32.
TEST(Functions, StayWithinFourUlpOverTheWholeDomain) {
  const char* chosen = std::getenv("NNCONFORM_ULP_STEP");
  const std::uint64_t step = chosen != nullptr ? std::strtoull(chosen, nullptr, 10) : 65521;
  constexpr std::size_t kBatch = 4096;
  for (const Kernels& kernels : availableKernels()) {
    for (const Function& function : kFunctions) {
      double worst = 0;
      std::vector<float> x = kSpecials;
      for (std::uint64_t bits = 0; bits >> 32 == 0; x.clear()) {
        for (; x.size() < kBatch; bits += step) {
          x.push_back(std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
        }
        const std::vector<float> y =
            evaluate(kernels, function.op, x, std::vector<float>(kBatch, 1));
        for (std::size_t i = 0; i < kBatch; ++i) {
          worst = std::max(worst, ulpsOff(y[i], function.truth(x[i])));
        }
      }
      EXPECT_LE(worst, 4) << function.name << " on " << kernels.name;
      RecordProperty(kernels.name + "_" + function.name, std::to_string(worst));
    }
  }
}

TEST(Functions, PowHasTheCornersOfC99AndStaysWithinFourUlp) {
  std::vector<float> x;
  std::vector<float> y;
  for (const float base : kSpecials) {
    x.insert(x.end(), kSpecials.size(), base);
    y.insert(y.end(), kSpecials.begin(), kSpecials.end());
  }
  // Results from underflow to overflow, where an error in the logarithm counts most.
  for (int i = 1; i < 20000; ++i) {
    x.push_back(static_cast<float>(std::exp(std::sin(i) * (i % 2 == 0 ? 0.4 : 88))));
    y.push_back(static_cast<float>(std::cos(7.0 * i) * 104 / std::log(double{x.back()})));
  }
  for (const Kernels& kernels : availableKernels()) {
    const std::vector<float> z = evaluate(kernels, Op::Pow, x, y);
    for (std::size_t i = 0; i < z.size(); ++i) {
      ASSERT_LE(ulpsOff(z[i], std::pow(double{x[i]}, double{y[i]})), 4)
          << x[i] << " ^ " << y[i] << " on " << kernels.name;
    }
  }
}

}  // namespace
}  // namespace nnconform::simd
