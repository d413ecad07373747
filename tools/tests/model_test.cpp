#include "opset/expression.h"
#include "opset/onnx/export.h"
#include "tools/tests/program_test.h"

namespace nnconform {
namespace {

class Models : public ProgramTest {
 protected:
  void SetUp() override {
    GraphBuilder builder;
    Tensor weights({DataType::Float32, {32, 16}});
    for (std::int64_t i = 0; i < weights.size(); ++i) weights.set(i, i % 7 - 3);
    const Operand x = builder.input("x", {DataType::Float32, {2, 32}});
    const Operand y = apply("tanh", {apply("matmul", {x, builder.constant(weights)})});
    model = exportOnnx(builder.build({{"y", y}})).bytes;
    write("net.onnx", model);
  }

  std::string model;
};

TEST_F(Models, AreInspectedRunAndConverted) {
  EXPECT_THAT(expectExit(0, "nnconform inspect net.onnx --backend simd"),
              AllOf(HasSubstr("x: float32[2, 32]"), HasSubstr("MatMul 1, Tanh 1"),
                    HasSubstr("simd supports it")));
  expectExit(0, "nnconform convert net.onnx -o copy/net.json && ls copy/net.tensors/*.npy");
  expectExit(0, "nnconform run . --backend simd --json out.json");
  EXPECT_EQ(statuses(), "pass pass");
  EXPECT_EQ(expectExit(0, "nnconform eval net.onnx"),
            expectExit(0, "nnconform eval copy/net.json"));
}

TEST_F(Models, AreBadFilesWhenCutOffOrInexpressible) {
  write("cut.onnx", model.substr(0, model.size() / 2));
  EXPECT_THAT(expectExit(2, "nnconform run cut.onnx --backend simd"),
              HasSubstr("cut.onnx: this is not a whole ONNX model"));
  write("atan.onnx", model.replace(model.find("Tanh"), 4, "Atan"));
  EXPECT_THAT(expectExit(2, "nnconform run atan.onnx --backend simd"),
              HasSubstr("cannot express Atan"));
  EXPECT_THAT(expectExit(2, "nnconform eval net.onnx --input z=z.npy"), HasSubstr("no input 'z'"));
  EXPECT_THAT(expectExit(2, "nnconform eval net.onnx --dim batch"), HasSubstr("NAME=SIZE"));
}

TEST_F(Models, RunOnTheDeviceThatAListChooses) {
  EXPECT_THAT(expectExit(0, "nnconform devices --device tpu"),
              AllOf(HasSubstr("chooses simd"), HasSubstr("npu: there is none")));
  expectExit(0, "nnconform eval net.onnx --device npu -o listed.json");
  expectExit(0, "nnconform eval net.onnx --backend simd -o named.json");
  EXPECT_EQ(read("listed.json"), read("named.json"));
  EXPECT_THAT(expectExit(2, "nnconform eval net.onnx --device npu --no-fallback"),
              HasSubstr("forbidden"));
  EXPECT_THAT(expectExit(2, "nnconform eval net.onnx --device gup"), HasSubstr("'gup'"));
}

}  // namespace
}  // namespace nnconform
