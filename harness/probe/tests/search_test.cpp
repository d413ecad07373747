// Shrinking, fuzzing and sweeping, tried on seeded faults.

#include <gmock/gmock.h>

#include "harness/probe/fault.h"
#include "harness/probe/fuzz.h"
#include "harness/probe/shrink.h"
#include "harness/probe/sweep.h"
#include "opset/builder.h"
#include "reference/reference.h"

namespace nnconform {
namespace {

const Profile& strictProfile() {
  static const Profile kStrict = loadProfile("strict");
  return kStrict;
}

BackendFactory mutantFactory(std::string_view fault) {
  return [fault] { return makeMutantBackend(findFault(fault)); };
}

/// The first graph of 20 operators that shows a fault.
Case failingGraph(const Fault& fault, const StillFails& fails) {
  std::vector<const Operator*> operators = {fault.op, fault.op};
  for (const char* op :
       {"add", "cast", "concat", "matmul", "neg", "reshape", "slice", "transpose"}) {
    operators.push_back(&findOperator(op));
  }
  for (std::uint64_t seed = 0; seed < 3000; ++seed) {
    Case graph = generateGraph(20, seed, {.maxElements = 100, .dataTypes = kFloats}, operators);
    if (fails(graph)) return graph;
  }
  throw std::runtime_error("no graph shows " + fault.name);
}

TEST(Shrink, TakesTwentyOperatorsDownToTwoAndSixteenElements) {
  for (const char* name :
       {"averagePool2d: counts the padding", "conv2d: swaps the two dilations",
        "gelu: uses the tanh approximation", "gemm: scales c by alpha too",
        "lstmCell: ignores the peephole weights", "cast: skips an earlier cast to an integer"}) {
    const auto mutant = makeMutantBackend(findFault(name));
    const StillFails fails =
        failsLike({.status = Status::Fail, .elements = 1}, *mutant, strictProfile());
    const Shrunk shrunk = shrink(failingGraph(findFault(name), fails), fails);
    SCOPED_TRACE(name + caseFileText(shrunk.best));
    CaseEntry size;
    describeGraph(size, shrunk.best.graph);
    EXPECT_TRUE(shrunk.minimal);
    EXPECT_LE(shrunk.best.graph.nodes.size(), 2);
    EXPECT_LE(size.elements, 16);
    EXPECT_TRUE(fails(readCases(caseFileText(shrunk.best), "f.json").at(0).load()));
  }
}

TEST(Shrink, FindsOneOperatorAmongAThousandInFewAttempts) {
  GraphBuilder builder;
  const Descriptor one = {DataType::Float32, {1}};
  Operand x = builder.input("x", one);
  for (int i = 0; i < 1000; ++i) x = apply(i == 617 ? "ceil" : "neg", {x});
  const auto hasCeil = [](const Case& chain) {
    return std::ranges::count(chain.graph.nodes, &findOperator("ceil"), &Node::op) != 0;
  };
  const Shrunk shrunk = shrink({"chain", builder.build({{"y", x}}), {{Tensor(one)}}}, hasCeil);
  EXPECT_EQ(shrunk.best.graph.nodes.size(), 1);
  EXPECT_LT(shrunk.attempts, 30);
}

TEST(Shrink, KeepsItsBestWhenTheBudgetEnds) {
  const Shrunk shrunk =
      shrink(generateGraph(20, 1), [](const Case&) { return true; }, {std::chrono::seconds(-1)});
  EXPECT_FALSE(shrunk.minimal);
  EXPECT_EQ(shrunk.best.graph.nodes.size(), 20);
}

TEST(Shrink, LeavesAGraphWholeIfNoStepKeepsItsFailure) {
  const std::vector operators = {&findOperator("gru"), &findOperator("lstm"), &findOperator("add")};
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    const Case graph = generateGraph(3, seed, {.maxElements = 16, .dataTypes = kFloats}, operators);
    const Shrunk shrunk = shrink(graph, [](const Case&) { return false; });
    EXPECT_TRUE(shrunk.minimal);
    EXPECT_EQ(caseFileText(shrunk.best), caseFileText(graph));
  }
}

TEST(Shrink, TellsErrorsApartByTheirWordsAlone) {
  const auto refusal = [](const char* reason) { return errorPattern({Status::Refused, reason}); };
  EXPECT_EQ(refusal("'y3': stride 2 of float32[4, 5] at 0x7fa0"),
            refusal("'y10': stride 17 of float16[] at 0x55bc"));
  EXPECT_NE(refusal("stride 2 is too large"), refusal("dilation 2 is too large"));
  EXPECT_EQ(errorPattern({.status = Status::Fail, .reason = "1 of 2 is wrong", .elements = 2}), "");
}

TEST(Fuzz, GroupsFailuresByCauseWhateverTheThreads) {
  FuzzPlan plan{.makeBackend = mutantFactory("ceil: is floor plus one"),
                .profile = strictProfile(),
                .count = 60,
                .operators = {&findOperator("ceil"), &findOperator("neg"), &findOperator("add")},
                .styles = {DataStyle::Exact}};
  const FuzzReport report = fuzz(plan);
  EXPECT_EQ(report.graphs, 60);
  EXPECT_THAT(report.causes, ::testing::UnorderedElementsAre(
                                 ::testing::Field(&Cause::name, "fail: ceil float32"),
                                 ::testing::Field(&Cause::name, "fail: ceil float16")));
  ASSERT_FALSE(report.causes.empty());
  EXPECT_EQ(describeSize(report.causes[0].example.graph), "1 operator and 1 element");
  plan.jobs = 3;
  const FuzzReport again = fuzz(plan);
  EXPECT_EQ(again.causes.at(0).count, report.causes[0].count);
  EXPECT_EQ(caseFileText(again.causes[0].example), caseFileText(report.causes[0].example));
}

TEST(Sweep, ShardsTogetherSeeEachInputOnceAndPlaceTheError) {
  std::int64_t inputs = 0;
  std::vector<std::string> failing;
  for (const std::int64_t shard : {1, 2, 3}) {
    for (const SweptRange& range : sweep({.makeBackend = mutantFactory("tanh: saturates from 5 on"),
                                          .profile = loadProfile("exact"),
                                          .operators = {&findOperator("tanh")},
                                          .dataType = DataType::Float32,
                                          .stride = 1 << 16,
                                          .shard = {shard, 3}})) {
      inputs += range.inputs;
      if (range.wrong > 0) failing.push_back(range.range);
    }
  }
  EXPECT_EQ(inputs, 1 << 16);
  EXPECT_THAT(failing, ::testing::UnorderedElementsAre("-[4, 16)", "+[4, 16)"));
}

}  // namespace
}  // namespace nnconform
