// Models that are damaged, that reach outside their folder, or that ask for too much.

#include "opset/onnx/export.h"
#include "opset/onnx/tests/model_file.h"
#include "testcases/model_case.h"

namespace nnconform {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

using BadModel = ModelFile;

TEST_F(BadModel, StopsAFunctionThatCallsItself) {
  EXPECT_THAT(errorOf(parse(R"(g (float[1] x) => (float[1] y) { y = local.F(x) }
    <domain: "local", opset_import: ["local" : 1]> F (in) => (out) { out = local.F(in) })")),
              AllOf(StartsWith("BadFile"), HasSubstr("nest")));
}

TEST_F(BadModel, ReadsExternalDataOnlyFromTheModelsFolder) {
  const TemporaryFolder elsewhere;
  const Tensor stored({DataType::Float32, {3}}, {9, 1.5, -4});
  const std::string_view bytes(stored.elements<char>().data(), stored.bytes().size());
  writeFile(folder.path() / "weights", bytes);
  writeFile(elsewhere.path() / "weights", bytes);
  create_symlink(elsewhere.path() / "weights", folder.path() / "link");
  const auto withData = [](const std::string& location, const char* offset) {
    auto model = parse("g (float[2] x) => (float[2] y) <float[2] w = {0, 0}> { y = Add(x, w) }");
    auto& tensor = *model.mutable_graph()->mutable_initializer(0);
    tensor.set_data_location(::onnx::TensorProto::EXTERNAL);
    for (const auto& [key, value] : {std::pair("location", location.c_str()), {"offset", offset}}) {
      auto& entry = *tensor.add_external_data();
      entry.set_key(key);
      entry.set_value(value);
    }
    return model;
  };
  EXPECT_THAT(run(load(withData("weights", "4")), {1}), ElementsAre(2.5, -3));
  EXPECT_THAT(errorOf(withData("weights", "8")), HasSubstr("cut off"));
  EXPECT_THAT(errorOf(withData("absent", "0")), HasSubstr("missing"));
  for (const std::filesystem::path& outside : {elsewhere.path() / "weights",
                                               ".." / elsewhere.path().filename() / "weights",
                                               {"link"},
                                               {"missing/../link"}}) {
    EXPECT_THAT(errorOf(withData(outside, "0")), HasSubstr("outside")) << outside;
  }
}

constexpr const char* kSmallNetwork = R"(g (float[1, 1, 4, 4] x) => (float[1, 4] y)
  <float[1, 1, 2, 2] w = {1, 2, 3, 4}, int64[2] flat = {1, -1}> {
  a = Conv<pads = [1, 1, 0, 0], strides = [1, 1]>(x, w)
  b = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(a)
  c = Reshape(b, flat)
  y = Softmax<axis = 1>(c) })";

TEST_F(BadModel, RefusesAFileThatIsCutOffAnywhere) {
  auto model = parse(kSmallNetwork);
  model.mutable_opset_import()->RemoveLast();
  const std::string bytes = model.SerializeAsString();
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_THROW(loadBytes(bytes.substr(0, size)), Error) << size;
  }
}

TEST_F(BadModel, LoadsACorruptedFileOrGivesOneOfItsTwoErrors) {
  const std::string bytes = parse(kSmallNetwork).SerializeAsString();
  for (std::size_t position = 0; position < bytes.size(); ++position) {
    for (const char flipped : {'\x01', '\x08', '\x7f'}) {
      std::string corrupted = bytes;
      corrupted[position] ^= flipped;
      try {
        loadBytes(corrupted);
      } catch (const Error& error) {
        EXPECT_THAT(error.kind(), testing::AnyOf(ErrorKind::BadFile, ErrorKind::NotSupportedError))
            << error.what();
      }
    }
  }
}

TEST_F(BadModel, ATestReadsNothingThroughALinkThatLeavesIt) {
  const Graph graph = load(parse("g (float[1] x) => (float[1] y) { y = Neg(x) }"));
  const std::vector tensors = {Tensor({DataType::Float32, {1}})};
  for (const std::string member : {"model.onnx", "test_data_set_0", "test_data_set_0/input_0.pb",
                                   "test_data_set_0/output_0.pb"}) {
    const TemporaryFolder root;
    const std::filesystem::path test = root.path() / "test";
    for (const auto& item : exportOnnxTest(graph, tensors, tensors)) {
      writeFile(test / item.path, item.bytes);
    }
    EXPECT_EQ(readModelCases(test).size(), 1);
    rename(test / member, root.path() / "moved");
    create_symlink(root.path() / "moved", test / member);
    EXPECT_THAT([&] { readModelCases(test); },
                testing::ThrowsMessage<Error>(HasSubstr("lies outside")))
        << member;
  }
}

TEST_F(BadModel, RefusesNamesThatJsonCouldNotTellApart) {
  auto model = parse("g (float[1] x) => (float[1] y) { t = Neg(x) y = Neg(t) }");
  const auto errorWithName = [&](const char* name) {
    model.mutable_graph()->mutable_node(0)->set_output(0, name);
    model.mutable_graph()->mutable_node(1)->set_input(0, name);
    return errorOf(model);
  };
  EXPECT_EQ(errorWithName("\xc3\xa9"), "it loaded");
  EXPECT_THAT(errorWithName("\xe9"), AllOf(StartsWith("BadFile"), HasSubstr("not UTF-8")));
}

TEST_F(BadModel, NamesAnAxisThatAnOperandLacks) {
  for (const char* graph :
       {"g (int64[1] x) => (float y) <int64 two = {2}> { y = OneHot(x, two, two) }",
        "g (float[1, 1, 1] x, float h) => (float y) { y = RNN(x, x, x, , , h) }",
        "g (int8[1, 3] x, float[2] s) => (float y) { y = DequantizeLinear<block_size = 2>(x, s) "
        "}"}) {
    EXPECT_THAT(errorOf(parse(graph)), HasSubstr("must be less than the rank")) << graph;
  }
}

TEST_F(BadModel, CountsAllThatItGeneratesBeforeItIsAllocated) {
  for (const char* graph :
       {"g () => (float y) <int64[1] n = {500000000}> { y = ConstantOfShape(n) }",
        "g (float[20000, 20000] x) => (float y) { y = EyeLike(x) }",
        "g (float[4000000] x) => (int64 y) { y = ArgMax(x) }",
        "g (int8[2000000000] x, float[2000000000] s) => (float y) { y = DequantizeLinear<axis = "
        "0>(x, s) }",
        "g (float[1, 1, 1, 1] x) => (float y) <float[4] s = {1, 1, 1, 4e6}> { y = Resize(x, , s) "
        "}"}) {
    EXPECT_THAT(errorOf(parse(graph), {.maxGeneratedBytes = 1 << 20}),
                AllOf(StartsWith("BadFile"), HasSubstr("generates over 1048576 bytes")))
        << graph;
  }
}

TEST_F(BadModel, CountsExternalDataEachTimeThatItIsNamed) {
  writeFile(folder.path() / "weights", std::string(4000, '\0'));
  auto model = parse("g (float[1] x) => (float[1] y) { y = Neg(x) }");
  for (const auto& [name, outcome] :
       {std::pair{"once", "it loaded"}, {"twice", "generates over"}}) {
    auto& tensor = *model.mutable_graph()->add_initializer();
    tensor.set_name(name);
    tensor.set_data_type(::onnx::TensorProto::FLOAT);
    tensor.add_dims(1000);
    tensor.set_data_location(::onnx::TensorProto::EXTERNAL);
    tensor.add_external_data()->set_key("location");
    tensor.mutable_external_data(0)->set_value("weights");
    EXPECT_THAT(errorOf(model, {.maxGeneratedBytes = 0}), HasSubstr(outcome));
  }
}

TEST_F(BadModel, BoundsTheOperatorsThatOneNodeUnrollsTo) {
  EXPECT_THAT(
      errorOf(parse("g (float[50, 1, 1] x, float[1, 1, 1] w) => (float y) { y = RNN(x, w, w) }"),
              {.maxNodes = 100}),
      HasSubstr("over 100 operators"));
  EXPECT_THAT(errorOf(parse("g (uint8[2000000000] x) => (int32 y) { y = MatMulInteger(x, x) }")),
              HasSubstr("the limit is 2097152"));
}

}  // namespace
}  // namespace nnconform
