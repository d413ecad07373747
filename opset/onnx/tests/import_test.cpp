#include <cmath>

#include "harness/judge/judge.h"
#include "opset/onnx/tests/model_file.h"
#include "testcases/model_case.h"

namespace nnconform {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

using Import = ModelFile;

TEST_F(Import, FoldsShapeArithmeticOnSymbolicDimensions) {
  const auto model = parse(R"(g (float[n, 2, 3] x) => (float[n, 6] y) {
    shape = Shape(x)
    zero = Constant<value = int64 {0}>()
    axes = Constant<value = int64[1] {0}>()
    batch = Gather(shape, zero)
    twice = Add(batch, batch)
    first = Unsqueeze(twice, axes)
    rest = Constant<value = int64[1] {-1}>()
    flat = Concat<axis = 0>(first, rest)
    y = Reshape(x, flat)
  })");
  for (const char* symbol : {"n", "x:0"}) {
    const Graph graph = load(model, {{{symbol, 5}}});
    EXPECT_THAT(operatorsOf(graph), ElementsAre("reshape"));
    EXPECT_THAT(graph.descriptor(graph.outputs[0].operand).shape, ElementsAre(10, 3));
  }
  EXPECT_THAT(errorOf(model), AllOf(StartsWith("BadFile"), HasSubstr("--dim n=1")));
}

TEST_F(Import, ListsEveryUnsupportedOperatorInOneMessage) {
  const auto model = parse(R"(g (float[2, 2] x) => (float[2, 2] y) {
    a = Acos(x)
    b = Relu(a)
    c = local.Mystery(b)
    d = Elu<novelty = 1>(x)
    y = Sum(c, d)
  })");
  EXPECT_THAT(errorOf(model),
              AllOf(StartsWith("NotSupportedError"), HasSubstr("Acos"), HasSubstr("local.Mystery"),
                    HasSubstr("novelty"), Not(HasSubstr("Relu"))));
}

TEST_F(Import, IgnoresAnUnsupportedOperatorThatNoOutputNeeds) {
  const auto model = parse("g (float[1] x) => (float[1] y) { unused = Acos(x) y = Neg(x) }");
  EXPECT_THAT(run(load(model), {2}), ElementsAre(-2));
}

TEST_F(Import, RefusesANewerOpsetByName) {
  EXPECT_THAT(errorOf(parse("g (float[1] x) => (float[1] y) { y = Neg(x) }", 99)),
              HasSubstr("opset 99"));
}

TEST_F(Import, InlinesFunctionsWithTheirAttributesAndDefaults) {
  auto model = parse(R"(g (float[1] x) => (float[1] y) {
    a = local.Leak<slope = 0.5>(x)
    y = local.Leak(a)
  }
  <domain: "local", opset_import: ["" : 17]>
  Leak <slope> (in) => (out) { out = LeakyRelu<alpha: float = @slope>(in) })");
  ::onnx::AttributeProto fallback;
  fallback.set_name("slope");
  fallback.set_type(::onnx::AttributeProto::FLOAT);
  fallback.set_f(0.25);
  // The field `attribute_proto`, which is newer than these classes.
  const std::string bytes = fallback.SerializeAsString();
  ASSERT_TRUE(model.mutable_functions(0)->MergeFromString(
      std::string{11 << 3 | 2, static_cast<char>(bytes.size())} + bytes));
  EXPECT_THAT(run(load(model), {-16}), ElementsAre(-2));
}

TEST_F(Import, DividesAnAverageByItsPaddingOnlyWhereOnnxDoes) {
  // The last window holds 8, a padded 0, and a cell that only `ceil_mode` adds.
  const auto model = parse(R"(g (float[1, 1, 4] x) => (float[1, 1, 3] y) {
    y = AveragePool<kernel_shape = [3], strides = [2], pads = [1, 1], ceil_mode = 1,
                    count_include_pad = 1>(x) })");
  EXPECT_THAT(run(load(model), {1, 2, 5, 8}), ElementsAre(1, 5, 4));
}

TEST_F(Import, UsesResample2dOnlyWhereItReadsTheSameCells) {
  const auto resize = [&](const char* attributes, const char* scale) {
    return load(parse(fmt::format(R"(g (float[1, 1, 1, 3] x) => (float[1, 1, 1, w] y)
      <float[4] scales = {{1, 1, 1, {}}}> {{ y = Resize<{}>(x, , scales) }})",
                                  scale, attributes)));
  };
  const char* const floored =
      R"(coordinate_transformation_mode = "asymmetric", nearest_mode = "floor")";
  EXPECT_THAT(operatorsOf(resize(floored, "2")), ElementsAre("resample2d"));
  EXPECT_THAT(run(resize(floored, "1.7"), {10, 20, 30}), ElementsAre(10, 10, 20, 20, 30));
  // WebNN would take the ratio 4/3 where ONNX takes the scale, 1.6.
  EXPECT_NEAR(run(resize(R"(mode = "linear")", "1.6"), {0, 16, 32}).at(1), 7, 1e-5);
}

TEST_F(Import, LetsTheOutputPeepholeReadTheNewCellState) {
  const auto model = parse(R"(g (float[1, 1, 1] x) => (float[1, 1, 1] h)
    <float[1, 4, 1] w = {0, 0, 0, 0}, float[1, 3] p = {0, 1, 0}> {
    all, h = LSTM<hidden_size = 1>(x, w, w, , , , x, p) })");
  // The cell state goes from 1 to 0.5.
  EXPECT_NEAR(run(load(model), {1})[0], std::tanh(0.5) / (1 + std::exp(-0.5)), 1e-6);
}

TEST_F(Import, BreaksTiesOfArgMaxAsOnnxDoes) {
  for (const int last : {0, 1}) {
    const Graph graph = load(parse(fmt::format(
        "g (float[4] x) => (int64[1] y) {{ y = ArgMax<select_last_index = {}>(x) }}", last)));
    EXPECT_THAT(run(graph, {1, 7, 7, 3}), ElementsAre(1 + last));
    EXPECT_THAT(operatorsOf(graph), Not(testing::Contains("argMax")));
  }
}

TEST_F(Import, ContractsEinsums) {
  const auto einsum = [&](const char* equation, const char* operands) {
    return run(load(parse(fmt::format(
                   R"(g (float[2, 2] x) => (float y) {{ y = Einsum<equation = "{}">({}) }})",
                   equation, operands))),
               {1, 2, 3, 4});
  };
  EXPECT_THAT(einsum("ij,jk", "x, x"), ElementsAre(7, 10, 15, 22));
  EXPECT_THAT(einsum("ij, kj -> ki", "x, x"), ElementsAre(5, 11, 11, 25));
  EXPECT_THAT(einsum("...i,...i->...", "x, x"), ElementsAre(5, 25));
  EXPECT_THAT(einsum("ij,jk,ki->", "x, x, x"), ElementsAre(155));
  EXPECT_THAT(einsum("ii->i", "x"), ElementsAre(1, 4));
  EXPECT_THAT(einsum("ji", "x"), ElementsAre(1, 3, 2, 4));
}

TEST_F(Import, KeepsLongIntegerProductsExact) {
  const auto model =
      parse("g (uint8[1, 999] a, uint8[999, 1] b) => (int32[1, 1] y) { y = MatMulInteger(a, b) }");
  EXPECT_THAT(run(load(model), {255}), ElementsAre(999 * 255 * 255));
}

TEST_F(Import, TakesAnEmptyCacheAsAnInput) {
  const auto model = parse(
      "g (float[past, 2] cache, float[1, 2] x) => (float[n, 2] y) { y = Concat<axis = 0>(cache, x) "
      "}");
  EXPECT_THAT(run(load(model, {{{"past", 0}}}), {3, 4}), ElementsAre(3, 4));
}

TEST_F(Import, ExpandsToNothingAtASizeOfZero) {
  const auto model = parse(R"(g (float[1] x) => (float[n] y) <int64[1] none = {0}> {
    empty = Expand(x, none)
    y = Concat<axis = 0>(x, empty) })");
  EXPECT_THAT(run(load(model), {3}), ElementsAre(3));
}

TEST_F(Import, FoldsEachPartOfASplitConstant) {
  const Graph graph = load(parse(R"(g (float[6] x) => (float[3, 2] y) <int64[2] sizes = {2, 3}> {
    columns, rows = Split(sizes)
    shape = Concat<axis = 0>(rows, columns)
    y = Reshape(x, shape) })"));
  EXPECT_THAT(graph.descriptor(graph.outputs[0].operand).shape, ElementsAre(3, 2));
}

TEST_F(Import, FoldsTheExtremesOfTwoZerosAsTheReferenceDoes) {
  const auto model = parse(R"(g (float[1] x) => (float[4] y) <float[1] zero = {0}> {
    minus = Neg(zero)
    a = Max(zero, minus)
    b = Min(minus, zero)
    y = Concat<axis = 0>(a, b, x) })");
  const std::vector<Number> y = run(load(model), {1});
  EXPECT_FALSE(std::signbit(y[0]));
  EXPECT_TRUE(std::signbit(y[1]));
}

TEST(OnnxTestData, LoadsMostTestsAndAgreesWithAllThatLoad) {
  const std::vector<std::filesystem::path> paths = {"/usr/share/libonnx-testdata/data/node"};
  if (!exists(paths[0])) GTEST_SKIP() << "libonnx-testdata is not installed";
  const Profile profile = loadProfile("default");
  int loaded = 0;
  for (const CaseEntry& entry : readCasesUnder(paths)) {
    if (entry.operators.empty()) {
      EXPECT_THROW(entry.load(), Error);
      continue;
    }
    const Case test = entry.load();
    std::vector<Tensor> outputs;
    outputs.reserve(test.expected.size());
    for (const ExpectedOutput& expected : test.expected) outputs.push_back(expected.values.value());
    const Verdict verdict = Judge(profile, test).judgeRecorded(outputs);
    EXPECT_NE(verdict.status, Status::Fail) << entry.name << ": " << verdict.reason;
    ++loaded;
  }
  EXPECT_GE(loaded, 730);
}

TEST(ModelManual, NamesEveryOperatorThatLoads) {
  const std::string manual = readFile("docs/models.md");
  for (const std::string& op : loadableOnnxOperators()) {
    EXPECT_THAT(manual, testing::ContainsRegex(" " + op + "[, ]"));
  }
}

}  // namespace
}  // namespace nnconform
