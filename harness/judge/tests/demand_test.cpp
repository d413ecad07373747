// The judge works out ranges only for the elements that it needs. If it misjudges what those
// depend on, it gives them ranges that are wrong.

#include "harness/judge/tests/judging.h"
#include "opset/builder.h"
#include "reference/tolerance/ranges.h"

namespace nnconform {
namespace {

/// The graph with each float operand of its operators made by a step that rounds.
Graph withComputedOperands(const Graph& graph) {
  return rewrite(graph, [](const Node&, Call call) {
    for (Operand& input : call.inputs) {
      if (input && isFloat(input.dataType())) input = apply("linear", {input});
    }
    return call[0].builder().add(call);
  });
}

TEST(Demand, GivesSomeElementsTheRangesThatAllWouldHave) {
  const Profile profile = loadProfile("default");
  int compared = 0;
  for (const Operator& op : allOperators()) {
    for (std::uint64_t seed = 0; seed < 2 * seedCount(); ++seed) {
      const Case test = generateCase(op, seed, {.maxElements = 64, .dataTypes = kFloats});
      const Graph graph = withComputedOperands(test.graph);
      const auto all = reference::computeIntervals(graph, *test.inputs, profile);
      reference::ToleranceRequest request;
      for (const reference::Allowed& output : all) {
        auto& mask = request.outputMasks.emplace_back(output.descriptor().elementCount());
        mask[seed % mask.size()] = 1;
      }
      const auto some = reference::computeIntervals(graph, *test.inputs, profile, request);
      for (std::size_t k = 0; k < all.size(); ++k, ++compared) {
        const auto i = static_cast<std::int64_t>(seed % request.outputMasks[k].size());
        const reference::Range whole = all[k].rounded(i);
        const reference::Range part = some[k].rounded(i);
        // Dot products are bounded more tightly one at a time than in bulk.
        const bool overlap = part.least() <= whole.greatest() && whole.least() <= part.greatest();
        const bool asWide = 4 * (part.high - part.low) >= whole.high - whole.low;
        ASSERT_TRUE(whole.hasNumber() ? overlap && (asWide || !whole.hasFinite()) : part.nan)
            << test.name << " allows " << some[k].describe(i) << ", and not " << all[k].describe(i)
            << ". An operator that is not element-wise must be known to "
               "reference/tolerance/structure.cpp.";
      }
    }
  }
  EXPECT_GT(compared, 190);
}

}  // namespace
}  // namespace nnconform
