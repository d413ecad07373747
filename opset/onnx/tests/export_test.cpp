#include "opset/onnx/export.h"

#include "harness/judge/judge.h"
#include "opset/expression.h"
#include "opset/onnx/tests/model_file.h"
#include "testcases/generator.h"
#include "testcases/model_case.h"
#include "testcases/npy.h"

namespace nnconform {
namespace {

using testing::ElementsAre;

using Export = ModelFile;

::onnx::ModelProto exported(const Graph& graph) {
  ::onnx::ModelProto model;
  EXPECT_TRUE(model.ParseFromString(exportOnnx(graph).bytes));
  return model;
}

std::vector<std::string> nodesOf(const ::onnx::ModelProto& model) {
  std::vector<std::string> names;
  for (const auto& node : model.graph().node()) names.push_back(node.op_type());
  return names;
}

TEST_F(Export, WritesALayerAsItsUsersWould) {
  GraphBuilder builder;
  const Operand x = builder.input("x", {DataType::Float32, {1, 3, 8, 8}});
  const Operand filter = builder.constant(Tensor({DataType::Float32, {4, 3, 3, 3}}));
  const Operand y = apply("averagePool2d", {apply("relu", {apply("conv2d", {x, filter})})});
  const auto model = exported(builder.build({{"y", y}}));
  EXPECT_THAT(nodesOf(model), ElementsAre("Conv", "Relu", "GlobalAveragePool"));
  EXPECT_EQ(model.graph().input_size(), 1);
  EXPECT_EQ(model.graph().initializer_size(), 1);
  EXPECT_EQ(model.opset_import(0).version(), 18);
}

TEST_F(Export, CastsAConditionOnlyWhereItIsUsedAsANumber) {
  GraphBuilder builder;
  const Operand x = builder.input("x", {DataType::Float32, {4}});
  const Operand mask = apply("logicalNot", {apply("lesser", {x, scalar(x, 0)})});
  const Operand y = apply("where", {mask, x, scalar(x, 1)});
  EXPECT_THAT(nodesOf(exported(builder.build({{"y", y}}))), ElementsAre("Less", "Not", "Where"));
  EXPECT_THAT(nodesOf(exported(builder.build({{"mask", mask}}))),
              ElementsAre("Less", "Not", "Cast"));
}

TEST_F(Export, PacksFourBitElementsLowHalfFirst) {
  GraphBuilder builder;
  const Operand y =
      apply("dequantizeLinear", {builder.constant(Tensor({DataType::Int4, {3}}, {1, -2, 7})),
                                 builder.input("scale", {DataType::Float32, {1}}),
                                 builder.constant(Tensor({DataType::Int4, {1}}))});
  const auto model = exported(builder.build({{"y", y}}));
  EXPECT_EQ(model.graph().initializer(0).raw_data(), "\xe1\x07");
  EXPECT_EQ(model.opset_import(0).version(), 21);
}

TEST_F(Export, GivesEveryOperatorBackWhenItIsLoadedAgain) {
  const Profile profile = loadProfile("default");
  for (const Operator& op : allOperators()) {
    int loaded = 0;
    for (std::uint64_t seed = 0; seed < 10; ++seed) {
      const Case original = generateCase(op, seed, {.maxElements = 64});
      Graph graph;
      try {
        graph = loadBytes(exportOnnx(original.graph).bytes);
      } catch (const Error& error) {
        // ONNX moves four-bit tensors and interpolates integers, and loading does neither.
        EXPECT_THAT(error.what(), testing::ContainsRegex("int4|interpolated integers"));
        continue;
      }
      const Verdict verdict =
          Judge(profile, original).judge(reference::evaluate(graph, original.inputs.value()));
      EXPECT_NE(verdict.status, Status::Fail) << verdict.reason << '\n' << caseFileText(original);
      ++loaded;
    }
    EXPECT_GT(loaded, 0) << op.name;
  }
}

TEST_F(Export, KeepsTheValuesOfIntegerTypesThatAnOnnxOperatorLacks) {
  const Profile profile = loadProfile("default");
  for (const char* op : {"maxPool2d", "pow", "prelu"}) {
    for (std::uint64_t seed = 0; seed < 40; ++seed) {
      const Case original = generateCase(findOperator(op), seed,
                                         {.style = DataStyle::Wide,
                                          .maxElements = 64,
                                          .dataTypes = kWideIntegers | kEightBitIntegers});
      const Graph loaded = loadBytes(exportOnnx(original.graph).bytes);
      const Verdict verdict =
          Judge(profile, original).judge(reference::evaluate(loaded, original.inputs.value()));
      EXPECT_NE(verdict.status, Status::Fail) << verdict.reason << '\n' << caseFileText(original);
    }
  }
}

TEST_F(Export, WritesATestFolderThatIsACaseAgain) {
  const Case original = generateCase(findOperator("gemm"), 1, {.constantShare = 0});
  const std::vector<Tensor> outputs = reference::evaluate(original.graph, original.inputs.value());
  for (const auto& [path, bytes] : exportOnnxTest(original.graph, *original.inputs, outputs)) {
    writeFile(folder.path() / path, bytes);
  }
  const Case loaded = readModelCases(folder.path()).at(0).load();
  EXPECT_EQ(loaded.inputs, original.inputs);
  EXPECT_EQ(loaded.expected.at(0).values, outputs[0]);
}

using ModelCase = ModelFile;

TEST_F(ModelCase, TakesItsSizesFromAnNpyInputAndConvertsWithNpyWeights) {
  writeFile(
      file,
      parse("g (float[n] x, float[1] z) => (float[n] y) { y = Add(x, z) }").SerializeAsString());
  Tensor x({DataType::Float32, {1000}});
  for (std::int64_t i = 0; i < x.size(); ++i) x.set(i, i * i);  // No recipe could stand for it.
  writeNpy(folder.path() / "x.npy", x);
  const auto loadWith = [&](std::uint64_t seed) {
    return readModelCases(file, {.inputs = {{"x", folder.path() / "x.npy"}}, .seed = seed})[0]
        .load();
  };
  const Case model = loadWith(1);
  EXPECT_EQ(model.inputs.value().at(0), x);
  EXPECT_EQ(model.inputs, loadWith(1).inputs);
  EXPECT_NE(model.inputs, loadWith(2).inputs);

  const std::filesystem::path converted = folder.path() / "converted.json";
  writeFile(converted, [&](std::ostream& out) {
    CaseWriter writer(out, npyStoreBeside(converted));
    writer.add(model);
    writer.finish();
  });
  EXPECT_THAT(readFile(converted), testing::HasSubstr(R"("npy": "converted.tensors/)"));
  EXPECT_EQ(readCaseFile(converted).at(0).load().inputs, model.inputs);
}

}  // namespace
}  // namespace nnconform
