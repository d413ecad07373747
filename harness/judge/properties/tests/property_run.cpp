#include "property_run.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <format>
#include <fstream>
#include <print>
#include <stdexcept>
#include <utility>

#include <gtest/gtest.h>

#include "testcases/case_file.h"

namespace nnconform::properties {
namespace {

constexpr std::string_view kRowFormat = "{:22} {:>8} {:>8} {:>8} {:>12} {:>8} {:>6} {:>11}";

std::uint64_t readEnvironmentInteger(const char* variable, std::uint64_t defaultValue) {
  const char* text = std::getenv(variable);
  if (text == nullptr) return defaultValue;
  const std::string_view digits = text;
  if (digits.empty() || digits.find_first_not_of("0123456789") != std::string_view::npos) {
    throw std::invalid_argument(
        std::format("{} is '{}', and must be a non-negative integer", variable, digits));
  }
  return std::stoull(text);
}

void saveCase(const std::filesystem::path& directory, const Problem& problem,
              std::span<const Tensor> outputs) {
  const std::string testName = testing::UnitTest::GetInstance()->current_test_info()->name();
  Case testCase = problem.testCase;
  testCase.name = std::format("{} {}", testName, testCase.name);
  for (const Tensor& output : outputs) testCase.expected.push_back({output.descriptor(), output});
  std::filesystem::create_directories(directory);
  std::string fileName = testCase.name + ".json";
  std::ranges::replace(fileName, ' ', '-');
  std::ofstream file(directory / fileName);
  file << caseFileText(testCase) << std::flush;
  EXPECT_TRUE(file.good()) << "cannot write " << directory / fileName;
}

}  // namespace

std::ranges::iota_view<std::uint64_t, std::uint64_t> getSeeds(double fraction) {
  constexpr std::uint64_t kDefaultSeedCount = 2400;
  const std::uint64_t first = readEnvironmentInteger("NNCONFORM_FIRST_SEED", 0);
  const auto count =
      static_cast<double>(readEnvironmentInteger("NNCONFORM_SEEDS", kDefaultSeedCount));
  return std::views::iota(first, first + static_cast<std::uint64_t>(std::ceil(count * fraction)));
}

Trial::Trial(const Problem& problem, const Algorithm& algorithm, bool offersRerun,
             const std::optional<Fault>& fault)
    : problem_(problem),
      algorithm_(algorithm),
      offersRerun_(offersRerun),
      fault_(fault),
      evaluation_(interpretGraph(problem.testCase.graph, problem.getInputs(), algorithm, fault)) {
  if (fault && fault->kind == FaultKind::ScaledRegion && !fault->sumIndex) {
    Tensor& output = evaluation_.outputs.front();
    Array array = toArray(output);
    scaleRegion(*fault, array);
    if (!isFloat(output.dataType())) {
      for (float& value : array.values)
        value = static_cast<float>(castNumber(value, output.dataType()));
    }
    output = toTensor(array, output.dataType());
  }
}

Verdict Trial::judgeOutputs(const Profile& profile) {
  const Rerun rerun = [&](const Graph& graph, std::span<const Tensor> inputs) {
    Evaluation evaluation = interpretGraph(graph, inputs, algorithm_, fault_);
    evaluation_.monitor.mayExceedCap |= !evaluation.monitor.isConforming();
    return std::optional(std::move(evaluation.outputs));
  };
  return Judge(profile, problem_.testCase).judge(getOutputs(), offersRerun_ ? rerun : Rerun{});
}

void Trial::reportFailure(std::string_view expectation,
                          const std::optional<Verdict>& verdict) const {
  ADD_FAILURE() << std::format(
      "{} algorithm=[{}] fault=[{}] rerun={}: expected {}{}", describeProblem(problem_),
      describeAlgorithm(algorithm_), fault_ ? describeFault(*fault_) : "", offersRerun_,
      expectation,
      verdict ? std::format("; status={}: {}", name(verdict->status), verdict->reason) : "");
  if (const char* directory = std::getenv("NNCONFORM_FAILURE_DIRECTORY")) {
    saveCase(directory, problem_, getOutputs());
  }
}

void StatusTable::addCase(const Problem& problem, std::optional<Status> status) {
  for (Row* row : {&rows_[problem.family->name], &total_}) {
    ++row->counts.at(status ? std::to_underlying(*status) : row->counts.size() - 1);
    row->maxTermCount = std::max(row->maxTermCount, problem.termCount);
    row->maxOutputCount = std::max(row->maxOutputCount, problem.getOutputCount());
  }
}

void StatusTable::printRow(std::string_view label, const Row& row) {
  const auto [passCount, failCount, inconclusiveCount, skippedCount] = row.counts;
  std::println(kRowFormat, label, passCount + failCount + inconclusiveCount + skippedCount,
               passCount, failCount, inconclusiveCount, skippedCount, row.maxTermCount,
               row.maxOutputCount);
}

void StatusTable::printCounts() const {
  std::println(kRowFormat, "family", "cases", "pass", "fail", "inconclusive", "skipped", "max K",
               "max outputs");
  for (const auto& [familyName, row] : rows_) printRow(familyName, row);
  printRow("total", total_);
}

}  // namespace nnconform::properties
