// Every kernel, in both shapes, against the reference under the strict profile.

#include <string>

#include <gmock/gmock.h>

#include "accelerated/opencl/backend.h"
#include "harness/judge/judge.h"
#include "testcases/case_file.h"
#include "testcases/generator.h"

namespace nnconform {
namespace {

class Kernels : public testing::TestWithParam<KernelShape> {
 protected:
  void SetUp() override {
    if (openClDevices().empty()) GTEST_SKIP() << "no OpenCL driver is installed";
  }

  static std::unique_ptr<Backend> backendThatSpecializes(
      Specialization specialization, MatrixUnits matrixUnits = MatrixUnits::Off) {
    OpenClOptions options = OpenClOptions::fromEnvironment();
    options.shape = GetParam();
    options.specialization = specialization;
    options.matrixUnits = matrixUnits;
    return makeOpenClBackend(options);
  }

  static Verdict judged(Backend& backend, const Case& testCase) {
    static const Profile kStrict = loadProfile("strict");
    return Judge(kStrict, testCase).judge(compute(backend, testCase.graph, *testCase.inputs));
  }

  /// Each of these cases takes a path that only some sizes and layouts reach.
  static void expectEveryPathToPass(Backend& backend, const std::string& file = "kernels.json") {
    for (const CaseEntry& entry : readCaseFile("accelerated/opencl/tests/" + file)) {
      const Verdict verdict = judged(backend, entry.load());
      EXPECT_EQ(name(verdict.status), "pass") << entry.name << ": " << verdict.reason;
    }
  }
};

TEST_P(Kernels, GenericOnesComputeEveryOperator) {
  const auto backend = backendThatSpecializes(Specialization::Never);
  expectEveryPathToPass(*backend);
  for (const Operator& op : allOperators()) {
    for (std::uint64_t seed = 0; seed < 2 * kDataStyleNames.size(); ++seed) {
      const auto style = static_cast<DataStyle>(seed % kDataStyleNames.size());
      const Case testCase = generateCase(op, seed, {.style = style});
      const Verdict verdict = judged(*backend, testCase);
      EXPECT_NE(name(verdict.status), "fail") << verdict.reason << "\n" << caseFileText(testCase);
    }
  }
}

TEST_P(Kernels, SpecializedOnesComputeEveryPrimitive) {
  expectEveryPathToPass(*backendThatSpecializes(Specialization::Always));
}

class GpuKernels : public Kernels {};

TEST_P(GpuKernels, SpecializedOnesComputeAlignedAndSplitLines) {
  expectEveryPathToPass(*backendThatSpecializes(Specialization::Always), "gpu_kernels.json");
}

TEST_P(GpuKernels, EmulatedMatrixUnitsComputeEveryLayout) {
  const auto backend = backendThatSpecializes(Specialization::Always, MatrixUnits::Emulated);
  ASSERT_THAT(backend->info().limits.notes,
              testing::Contains(testing::HasSubstr("use emulated matrix units")));
  expectEveryPathToPass(*backend, "matrix_units.json");
}

TEST_P(GpuKernels, ADriverThatRejectsPtxGetsThePortableProduct) {
  const auto backend = backendThatSpecializes(Specialization::Always, MatrixUnits::Ptx);
  if (backend->info().version.contains("NVIDIA")) GTEST_SKIP() << "this driver accepts PTX";
  EXPECT_THAT(backend->info().limits.notes,
              testing::Contains(testing::HasSubstr("matrix units are off")));
  const Case testCase = readCaseFile("accelerated/opencl/tests/matrix_units.json").front().load();
  EXPECT_EQ(name(judged(*backend, testCase).status), "pass");
}

INSTANTIATE_TEST_SUITE_P(, GpuKernels, testing::Values(KernelShape::GpuVector),
                         [](const auto& /*test*/) { return "GpuVectorShape"; });

INSTANTIATE_TEST_SUITE_P(, Kernels, testing::Values(KernelShape::Cpu, KernelShape::Gpu),
                         [](const auto& test) {
                           return test.param == KernelShape::Cpu ? "CpuShape" : "GpuShape";
                         });

}  // namespace
}  // namespace nnconform
