#include <algorithm>
#include <set>
#include <sstream>

#include <gmock/gmock.h>

#include "accelerated/simd/backend.h"
#include "opset/expression.h"
#include "opset/json.h"
#include "tools/benchmarks/scoreboard.h"
#include "tools/benchmarks/workloads.h"

namespace nnconform {
namespace {

using testing::HasSubstr;

Case unaryCase(std::string_view op) {
  GraphBuilder builder;
  const Descriptor descriptor = {DataType::Float32, {2}};
  const Operand y = apply(op, {builder.input("x", descriptor)});
  return {std::string(op), builder.build({{"y", y}}), {{Tensor(descriptor, {-1, 2})}}};
}

/// Computes `abs` whatever it is asked for.
class AbsoluteBackend final : public Backend {
 public:
  const BackendInfo& info() const override { return inner_->info(); }
  std::unique_ptr<Executable> compile(const Graph& /*graph*/) override {
    return inner_->compile(unaryCase("abs").graph);
  }
  std::unique_ptr<Buffer> allocate(const Descriptor& descriptor) override {
    return inner_->allocate(descriptor);
  }

 private:
  std::unique_ptr<Backend> inner_ = makeSimdBackend(1);
};

CaseTimings rowOf(DataType type, double first, double second, Status status = Status::Pass) {
  return {"a case", "a file", type, 0.5, {{Status::Pass, "", first}, {status, "a reason", second}}};
}

TEST(Workloads, TheStandardSetHas23InEachFloatType) {
  const std::vector<CaseEntry> entries = workloadFiles().front().read();
  EXPECT_EQ(entries.size(), 46);
  EXPECT_EQ(std::ranges::count_if(
                entries,
                [](const CaseEntry& entry) { return entry.dataTypes.contains(DataType::Float16); }),
            23);
}

TEST(Workloads, EveryOperatorIsTimed) {
  std::set<std::string> timed;
  for (const CaseEntry& entry : workloadFiles().back().read()) {
    timed.insert(entry.operators.begin(), entry.operators.end());
  }
  for (const Operator& op : allOperators()) {
    EXPECT_TRUE(timed.contains(std::string(op.name))) << op.name;
  }
}

TEST(Timing, AWrongResultIsFlaggedAndNotCompared) {
  const auto right = makeSimdBackend(1);
  AbsoluteBackend wrong;
  const Profile profile = loadProfile("default");
  const std::vector<Backend*> backends = {right.get(), &wrong};
  Scoreboard board = {{"right", "wrong"}, {right->info(), wrong.info()}, 1};
  board.cases.push_back(timeCase(unaryCase("relu"), backends, {1e-4, 1, &profile}));
  EXPECT_EQ(board.cases[0].timings[0].status, Status::Pass);
  EXPECT_GE(board.cases[0].timings[0].dispatches, 5);
  EXPECT_EQ(board.cases[0].timings[1].status, Status::Fail);
  EXPECT_FALSE(board.succeeded());
  EXPECT_EQ(board.meanRatio(1), std::nullopt);
}

TEST(Scoreboard, GivesGeometricMeansOfRightResults) {
  const Scoreboard board = {{"ours", "theirs"},
                            {{}, {}},
                            1,
                            {rowOf(DataType::Float32, 1, 2), rowOf(DataType::Float16, 1, 8),
                             rowOf(DataType::Float16, 1, 100, Status::Fail)}};
  std::ostringstream text;
  writeSummary(text, board);
  EXPECT_THAT(text.str(),
              HasSubstr("ours is 4.00x as fast as theirs (the geometric mean of 2 cases)"));
  EXPECT_THAT(text.str(), HasSubstr("float16: 8.00x"));
  EXPECT_THAT(text.str(), HasSubstr("fail on theirs: a case: a reason"));

  std::ostringstream file;
  writeJson(file, board);
  const Json json = parseJson(file.str());
  EXPECT_EQ(json["version"], 1);
  EXPECT_EQ(json["results"][3]["case"], "a case");
  EXPECT_EQ(json["results"][3]["backend"], "theirs");
  EXPECT_EQ(json["results"][3]["seconds"], 8);
}

}  // namespace
}  // namespace nnconform
