// Debian's ONNX library is older than the opsets that are exported, so these tests run the checker
// of the Python package that tools/install-peers installs.

#include <cstdlib>

#include "opset/onnx/export.h"
#include "opset/onnx/tests/model_file.h"
#include "reports/escape.h"
#include "testcases/case_file.h"
#include "testcases/generator.h"

namespace nnconform {
namespace {

class OnnxChecker : public ModelFile {
 protected:
  void SetUp() override {
    if (python_ == nullptr) GTEST_SKIP() << "NNCONFORM_ONNX_PYTHON is not set";
  }

  void addModel(::onnx::ModelProto model, const std::string& description) {
    model.set_doc_string(description);
    std::ofstream(folder.path() / fmt::format("{}.onnx", modelCount++), std::ios::binary)
        << model.SerializeAsString();
  }

  void addExport(const Case& testCase) {
    ::onnx::ModelProto model;
    ASSERT_TRUE(model.ParseFromString(exportOnnx(testCase.graph).bytes));
    addModel(std::move(model), testCase.name);
  }

  /// Prints the errors of the models that are invalid.
  bool areModelsValid() const {
    const std::string command =
        fmt::format("{} opset/onnx/tests/check_models.py {}", shellQuote(python_),
                    shellQuote(folder.path().string()));
    return std::system(command.c_str()) == 0;  // NOLINT(bugprone-command-processor): it is quoted.
  }

  int modelCount = 0;

 private:
  const char* python_ = std::getenv("NNCONFORM_ONNX_PYTHON");
};

TEST_F(OnnxChecker, RejectsAModelThatOnlyShapeInferenceFindsInvalid) {
  addModel(parse("g (float[2] x) => (float[2] y) { y = Neg(x) }"), "valid");
  EXPECT_TRUE(areModelsValid());
  addModel(parse("g (float[2] x) => (float[3] y) { y = Neg(x) }"), "invalid, as expected");
  EXPECT_FALSE(areModelsValid());
}

TEST_F(OnnxChecker, AcceptsTheExportOfTheBuiltInSuite) {
  constexpr std::int64_t kMaxElements = 1 << 16;  // Larger cases take too long to generate.
  for (const CaseEntry& entry : builtInSuite()) {
    if (!entry.expectedError && entry.elements <= kMaxElements) addExport(entry.load());
  }
  EXPECT_GT(modelCount, 10000);
  EXPECT_TRUE(areModelsValid());
}

TEST_F(OnnxChecker, AcceptsTheExportOfRandomCalls) {
  for (const Operator& op : allOperators()) {
    for (std::uint64_t seed = 0; seed < 60; ++seed) {
      addExport(generateCase(op, seed, {.maxElements = 64}));
    }
  }
  EXPECT_TRUE(areModelsValid());
}

}  // namespace
}  // namespace nnconform
