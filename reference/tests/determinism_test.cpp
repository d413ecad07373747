#include <cfenv>

#if defined(__SSE__)
#include <xmmintrin.h>
#endif

#include "opset/operators/recurrent.h"
#include "reference/interpreter.h"
#include "reference/rounding/steps.h"
#include "reference/tests/evaluating.h"
#include "reference/tolerance/discrete_ranges.h"
#include "testcases/generator.h"

namespace nnconform {
namespace {

template <class Check>
void forGeneratedCases(std::uint64_t seeds, std::int64_t maxElements, Check check) {
  for (const Operator& op : allOperators()) {
    for (std::uint64_t seed = 0; seed < seeds; ++seed) {
      const auto style = static_cast<DataStyle>(seed % kDataStyleNames.size());
      check(generateCase(op, seed,
                         {.style = style, .maxElements = maxElements, .dataTypes = kFloats}));
    }
  }
}

TEST(Determinism, MultiprecisionThroughoutChangesNoBit) {
  forGeneratedCases(20, 48, [](const Case& test) {
    const auto precise =
        reference::interpret(test.graph, *test.inputs, reference::evaluateNodePrecisely);
    const auto usual = reference::evaluate(test.graph, *test.inputs);
    for (std::size_t i = 0; i < usual.size(); ++i) {
      EXPECT_TRUE(precise[i] == usual[i])
          << test.name << testing::PrintToString(precise[i].values())
          << testing::PrintToString(usual[i].values());
    }
  });
}

/// A later step sees few elements in use, so here each is given all of them.
TEST(Determinism, WhatAnyStepSettlesIsWhatTheOthersDo) {
  std::int64_t settled = 0;
  const auto tryEachStep = [&](const reference::Site& site, const reference::NodeTensors& tensors) {
    reference::evaluateNode(site, tensors);
    if (!isFloat(site.inputType()) || reference::isDiscrete(site)) return;
    for (const reference::Step step :
         {reference::estimate, reference::enclose, reference::tighten}) {
      std::vector<Tensor> results(tensors.outputs.size(), *tensors.outputs[0]);
      reference::NodeTensors alone = {tensors.inputs};
      for (Tensor& result : results) alone.outputs.push_back(&result);
      const Ints undecided = step(site, alone);
      settled += results[0].size() - std::ssize(undecided);
      for (std::size_t k = 0; k < results.size(); ++k) {
        for (const std::int64_t i : undecided) results[k].set(i, tensors.outputs[k]->get(i));
        EXPECT_TRUE(results[k] == *tensors.outputs[k])
            << site.node.op->name << testing::PrintToString(results[k].values())
            << testing::PrintToString(tensors.outputs[k]->values());
      }
    }
  };
  forGeneratedCases(100, 64, [&](const Case& test) {
    reference::interpret(test.graph, *test.inputs, tryEachStep);
  });
  EXPECT_GT(settled, 100000);
}

/// These lie nearer to a tie than 128 bits can tell, and 2,048 bits take a thousand times as long.
TEST(Determinism, NudgedTiesNeedNoMultiprecision) {
  const auto expectSettled = [](std::string_view op, const std::vector<Tensor>& inputs,
                                const Options& options) {
    const Graph graph = graphOf(op, inputs, options);
    const auto quick = reference::interpret(graph, {}, [&](const auto& site, const auto& tensors) {
      EXPECT_THAT(reference::tighten(site, tensors), testing::IsEmpty()) << op;
    });
    EXPECT_TRUE(quick == reference::interpret(graph, {}, reference::evaluateNodePrecisely)) << op;
  };
  expectSettled("gelu", {listOf(kF32, {0x1p-149, -0x3p-149, 0x1.000002p-126, -0x1.234568p-127})},
                {});
  // The gates are 1 but for e^-200 and less, so the cell states are ties and a zero, but for that.
  const Tensor cell({kF32, {3, 1}}, {1 + 0x1p-23, 1 + 0x3p-23, -1});
  expectSettled("lstmCell",
                {Tensor({kF32, {3, 1}}, {100}), Tensor({kF32, {4, 1}}, {2, 3, 4, 5}),
                 Tensor({kF32, {4, 1}}), Tensor({kF32, {3, 1}}), cell},
                LstmCellOptions{1});
}

TEST(Determinism, TheThreadCountChangesNoBit) {
  const auto one = makeReferenceBackend(1);
  const auto several = makeReferenceBackend(0);
  forGeneratedCases(1, 300000, [&](const Case& test) {
    EXPECT_TRUE(compute(*one, test.graph, *test.inputs) ==
                compute(*several, test.graph, *test.inputs))
        << test.name;
  });
}

void flushSubnormals() {
#if defined(__SSE__)
  _mm_setcsr(_mm_getcsr() | 0x8040U);  // Flush to zero, and denormals are zero.
#elif defined(__aarch64__)
  __builtin_aarch64_set_fpcr(__builtin_aarch64_get_fpcr() | 1U << 24U);
#endif
}

TEST(Determinism, TheCallersFloatingPointModeChangesNoBitAndIsKept) {
  forGeneratedCases(10, 64, [](const Case& test) {
    const std::vector<Tensor> usual = reference::evaluate(test.graph, *test.inputs);
    for (const int mode : {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO}) {
      std::fesetround(mode);
      flushSubnormals();
      const std::vector<Tensor> outputs = reference::evaluate(test.graph, *test.inputs);
      const int after = std::fegetround();
      std::fesetenv(FE_DFL_ENV);
      EXPECT_EQ(after, mode);
      EXPECT_TRUE(outputs == usual) << test.name;
    }
  });
}

}  // namespace
}  // namespace nnconform
