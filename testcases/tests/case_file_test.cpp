#include "testcases/case_file.h"

#include <cmath>
#include <fstream>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <sys/stat.h>

#include "harness/run/temporary_folder.h"
#include "opset/error.h"
#include "opset/file.h"
#include "testcases/recipe.h"

namespace nnconform {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

/// A file with one case, which passes `data` through `identity`.
std::string identityFile(std::string_view type, std::string_view shape, std::string_view data,
                         std::string_view more = "") {
  return fmt::format(R"({{"tests": [{{"name": "t", "graph": {{
      "inputs": {{"x": {{"descriptor": {{"shape": {}, "dataType": "{}"}}, "data": {}}}}},
      "operators": [{{"name": "identity", "arguments": [{{"input": "x"}}], "outputs": "y"}}]}}{}}}]}})",
                     shape, type, data, more);
}

Tensor inputOf(const std::string& text, const std::filesystem::path& file = "f.json") {
  return readCases(text, file).at(0).load().inputs.value().at(0);
}

std::string complaint(const std::string& text, const std::filesystem::path& file = "f.json") {
  try {
    readCases(text, file);
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), ErrorKind::BadFile);
    return error.what();
  }
  return "no error";
}

TEST(CaseFile, ReadsListsAndFills) {
  EXPECT_THAT(
      inputOf(identityFile("int64", "[3]", R"([1.0, "-9223372036854775807", 2e3])")).values(),
      ElementsAre(1, -INT64_MAX, 2000));
  EXPECT_THAT(
      inputOf("\xEF\xBB\xBF\r\n" + identityFile("float16", "[2]", "\"-Infinity\"")).values(),
      ElementsAre(-INFINITY, -INFINITY));
}

TEST(CaseFile, NamesTheFileAndThePlaceOfAMistake) {
  EXPECT_EQ(complaint(identityFile("uint8", "[2]", "[1, 256]")),
            "f.json: tests[0]: \"t\": inputs.x: data: element 1: found 256, and uint8 holds whole "
            "numbers from 0 to 255");
  EXPECT_THAT(complaint(identityFile("int8", "[2]", "[1]")), HasSubstr("there are 1 values"));
  EXPECT_THAT(complaint(identityFile("int8", "[1]", "0.5")), HasSubstr("found 0.5"));
  EXPECT_THAT(complaint(identityFile("int8", "[1]", "1", R"(, "tolerence": {})")),
              HasSubstr("did you mean 'tolerance'"));
  EXPECT_EQ(complaint(identityFile("int8", "[1]", "1", R"(, "remark": "mine")")), "no error");
  EXPECT_THAT(complaint(R"({"tests": [{"new": 1}], "version": 2})"), HasSubstr("version 2"));
  EXPECT_THAT(complaint("[]"), HasSubstr("expected an object"));
  EXPECT_THAT(complaint(""), HasSubstr("f.json"));
  EXPECT_THAT(complaint(identityFile("int8", "[1]", "1") + '\0' + "more"), HasSubstr("zero byte"));
}

TEST(CaseFile, DoesNotMakeTensorsUntilACaseIsLoaded) {
  const CaseEntry entry = readCases(identityFile("int64", "[2147483647]", "1"), "f.json").at(0);
  EXPECT_EQ(entry.bytes, kMaxDimension * 2 * 8);
  EXPECT_THAT(entry.operators, ElementsAre("identity"));
}

TEST(CaseFile, AnInvalidGraphIsItsCasesTypeError) {
  const CaseEntry entry = readCases(identityFile("int8", "[0]", "[]"), "f.json").at(0);
  EXPECT_FALSE(entry.expectedError);
  EXPECT_THAT(entry.load,
              ::testing::Throws<Error>(::testing::Property(&Error::kind, ErrorKind::TypeError)));
}

TEST(CaseFile, RefusesACaseThatLacksOnlySomeData) {
  EXPECT_THAT(complaint(R"({"tests": [{"name": "t", "graph": {
      "inputs": {"a": {"descriptor": {"shape": [], "dataType": "int8"}, "data": 1},
                 "b": {"descriptor": {"shape": [], "dataType": "int8"}}},
      "operators": [{"name": "add", "arguments": [{"a": "a", "b": "b"}], "outputs": "y"}]}}]})"),
              HasSubstr("inputs.b: \"data\" is missing"));
}

TEST(CaseFile, WritesValuesThatReadBackToTheSameBits) {
  for (const DataType type : kAnyType.members()) {
    Case sample = readCases(identityFile(name(type), "[4000]", "0"), "f.json").at(0).load();
    Tensor& x = sample.inputs->at(0);
    x = generate({.kind = Recipe::kMagnitudes, .plant = {specialValues(type), 0, 100}},
                 x.descriptor());
    EXPECT_TRUE(inputOf(caseFileText(sample)) == x) << name(type);
  }
}

TEST(CaseFile, WritesALargeTensorWithOneOddValueInAFewBytes) {
  Case sample = readCases(identityFile("float16", "[9999]", "0"), "f.json").at(0).load();
  for (const std::int64_t odd : {0, 1, 9998}) {
    Tensor& x = sample.inputs->at(0) = Tensor({DataType::Float16, {9999}});
    x.set(odd, -0.0);
    EXPECT_LT(caseFileText(sample).size(), 1000);
    EXPECT_TRUE(inputOf(caseFileText(sample)) == x);
  }
}

TEST(CaseTable, ExpandsRowsAndAxes) {
  const auto entries = readCases(R"({"tests": [{"name": "$type $shape costs $$n", "graph": {
      "inputs": {"x": {"descriptor": {"shape": "$shape", "dataType": "$type"}, "data": "$data"}},
      "operators": [{"name": "neg", "arguments": [{"input": "x"}], "outputs": "y"}]},
    "with": {"each type": ["int8", "int32"], "shape": ["$n", 2], "data": "$n", "rows": [
      {"each n": [1, 3]},
      {"each type n": [["float16", 5]], "data": null}]}}]})",
                                 "f.json");
  std::vector<std::string> names;
  names.reserve(entries.size());
  for (const CaseEntry& entry : entries) names.push_back(entry.name);
  EXPECT_THAT(names, ElementsAre("int8 1x2 costs $1", "int8 3x2 costs $3", "int32 1x2 costs $1",
                                 "int32 3x2 costs $3", "float16 5x2 costs $5"));
  EXPECT_EQ(entries[1].load().inputs->at(0).get(5), 3);
  EXPECT_FALSE(entries[4].load().inputs);
}

TEST(CaseTable, IsVisitedAsItIsExpandedAndLetsTheVisitorsErrorThrough) {
  const TemporaryFolder folder;
  writeFile(folder.path() / "f.json",
            identityFile("int8", "[1]", "\"$a\"", R"(, "with": {"each a": [1, "bad"]})"));
  const auto refuse = [](const CaseEntry&) { throw Error(ErrorKind::UnknownError, "enough"); };
  EXPECT_THAT([&] { readCaseFile(folder.path() / "f.json", refuse); },
              ::testing::ThrowsMessage<Error>(::testing::StrEq("enough")));
}

TEST(CaseTable, RefusesLoopsAndExplosions) {
  const auto table = [](const std::string& with) {
    return complaint(identityFile("int8", "[1]", "\"$a\"", ", \"with\": " + with));
  };
  EXPECT_THAT(table(R"({"a": ["$a"]})"), HasSubstr("refers to itself"));
  EXPECT_THAT(table(R"({"A": 1})"), HasSubstr("did you mean 'A'"));
  EXPECT_THAT(table(R"({"a": 1, "each a": [2]})"), HasSubstr("twice"));
  EXPECT_THAT(table(R"({"each a b": [[1]]})"), HasSubstr("a value for each name"));
  std::string doubling = R"({"v40": 1, "a": "$v0")";
  for (int i = 0; i < 40; ++i) doubling += fmt::format(R"(, "v{}": "$v{} $v{}")", i, i + 1, i + 1);
  EXPECT_THAT(table(doubling + "}"), HasSubstr("at most 1000000 values"));
}

std::vector<Number> cooked(std::string_view type, int length, std::string_view recipe) {
  return inputOf(identityFile(type, fmt::format("[{}]", length), recipe)).values();
}

TEST(Recipe, UsesSplitMix64) {
  // The generator's first outputs from seed 1234567, as its author's C program gives them.
  EXPECT_THAT(cooked("uint64", 2, R"({"recipe": "uniform", "min": 0, "max": "highest",
                                      "seed": 1234567})"),
              ElementsAre(6457827717110365317ULL, 3203168211198807973ULL));
}

TEST(Recipe, MakesWhatEachKindPromises) {
  EXPECT_THAT(
      cooked("int8", 7, R"({"recipe": "ramp", "min": -1, "max": 3, "step": 2, "stride": 2})"),
      ElementsAre(-1, -1, 1, 1, 3, 3, -1));
  EXPECT_THAT(
      cooked("uint8", 5, R"({"recipe": "cycle", "values": [-5, 999], "plant": [7], "first": -2})"),
      ElementsAre(0, 255, 0, 7, 7));
  EXPECT_THAT(cooked("float16", 2, R"({"recipe": "patterns", "min": 31743})"),
              ElementsAre(65504, INFINITY));
  EXPECT_THAT(cooked("int32", 4, R"({"recipe": "shuffle"})"),
              ::testing::UnorderedElementsAre(0, 1, 2, 3));
  const std::vector<Number> pairs = cooked("float32", 100, R"({"recipe": "cancelling"})");
  for (std::size_t i = 0; i < pairs.size(); i += 2) {
    EXPECT_LE(std::abs(pairs[i] + pairs[i + 1]), 1.001);
  }
  std::set<int> exponents;
  for (const Number x : cooked("float16", 2000, R"({"recipe": "magnitudes"})")) {
    exponents.insert(std::ilogb(x));
  }
  EXPECT_EQ(exponents.size(), 40);
  EXPECT_THAT(
      complaint(identityFile("int8", "[1]", R"({"recipe": "uniform", "min": 2, "max": 1})")),
      HasSubstr("min is 2"));
}

TEST(Recipe, RefusesWhatItCannotGenerateExactly) {
  for (const auto& [type, recipe, message] : std::vector<std::array<const char*, 3>>{
           {"int64", R"("ramp", "min": "9007199254740993")", "would lose bits"},
           {"int64", R"("ramp", "min": "9007199254740991")", "would lose bits"},
           {"int64", R"("ramp", "min": "lowest")", "would lose bits"},
           {"uint64", R"("ramp", "min": 1, "step": 1e18)", "would lose bits"},
           {"uint64", R"("shuffle", "min": "1152921504606846976")", "would lose bits"},
           {"int64", R"("ramp", "max": "1152921504606846975", "step": 576460752303423488)",
            "above"},
           {"int64", R"("integers", "min": 0, "max": "4611686018427387904", "step": 2)",
            "lose bits"},
           {"float32", R"("integers", "min": 0.25, "max": 0.75)", "no whole number"},
           {"int32", R"("uniform", "min": 0.25, "max": 0.75)", "no whole number"},
           {"float16", R"("integers", "min": 0, "max": 2051)", "rounds 2051 to 2052"}}) {
    EXPECT_THAT(complaint(identityFile(type, "[3]", fmt::format(R"({{"recipe": {}}})", recipe))),
                HasSubstr(message))
        << recipe;
  }
  EXPECT_THAT(cooked("int64", 3, R"({"recipe": "ramp", "min": "9007199254740990"})"),
              ElementsAre(0x1p53L - 2, 0x1p53L - 1, 0x1p53L));
  EXPECT_THAT(cooked("int64", 2, R"({"recipe": "ramp", "min": "lowest", "step": 2048})"),
              ElementsAre(-0x1p63L, -0x1p63L + 2048));
  EXPECT_THAT(cooked("int32", 2, R"({"recipe": "integers", "min": 0.5, "max": 1.5})"),
              ElementsAre(1, 1));
}

class Npy : public ::testing::Test {
 protected:
  /// A case file's text, for an array with this header and these bytes.
  std::string store(std::string_view type, const std::string& header, const std::string& bytes) {
    writeFile(folder_.path() / "cases/x.npy", std::string("\x93NUMPY\x01\0", 8) +
                                                  static_cast<char>(header.size()) + '\0' + header +
                                                  bytes);
    return identityFile(type, "[2, 3]", R"({"npy": "x.npy"})");
  }

  TemporaryFolder folder_;
  std::filesystem::path file_ = folder_.path() / "cases/f.json";
};

TEST_F(Npy, ReadsEitherOrderOfAxesAndBytes) {
  EXPECT_THAT(inputOf(store("int8", "{'descr': '|i1', 'fortran_order': True, 'shape': (2, 3), }\n",
                            "\1\2\3\4\5\xff"),
                      file_)
                  .values(),
              ElementsAre(1, 3, 5, 2, 4, -1));
  EXPECT_EQ(inputOf(store("float16", "{'descr': '>f2', 'fortran_order': False, 'shape': (6,), }",
                          "\x3c\x01----------"),
                    file_)
                .get(0),
            1 + 0x1p-10);
}

TEST_F(Npy, RefusesAFileThatDoesNotMatch) {
  const std::string header = "{'descr': '|i1', 'fortran_order': False, 'shape': (2, 3), }";
  EXPECT_THAT(complaint(store("int8", header, "12345"), file_), HasSubstr("there are 5 bytes"));
  EXPECT_THAT(complaint(store("float32", header, "123456"), file_), HasSubstr("needs \"<f4\""));
  EXPECT_THAT(complaint(store("int8", "{'descr': '|i1', 'shape': (3, 2)}", "123456"), file_),
              HasSubstr("the shape is [3, 2]"));
  EXPECT_THAT(complaint(store("int8", "{'descr': '|i1', 'shape': (n, 2)}", "123456"), file_),
              HasSubstr("which is not a size"));
}

TEST_F(Npy, RefusesAPipeWithoutWaitingForIt) {
  store("int8", "", "");
  ASSERT_EQ(mkfifo((folder_.path() / "cases/pipe").c_str(), S_IRWXU), 0);
  EXPECT_THAT(complaint(identityFile("int8", "[1]", R"({"npy": "pipe"})"), file_),
              HasSubstr("cannot read"));
}

TEST_F(Npy, StaysInTheCaseFilesFolder) {
  store("int8", "", "");
  writeFile(folder_.path() / "cases-other.npy", "");
  std::filesystem::create_symlink("../cases-other.npy", folder_.path() / "cases/link.npy");
  std::filesystem::create_directory_symlink("..", folder_.path() / "cases/up");
  for (const std::string& name : std::vector<std::string>{
           "../cases-other.npy", "link.npy", "missing/../link.npy", "up/cases-other.npy",
           "missing/../up/cases-other.npy", folder_.path() / "cases-other.npy"}) {
    EXPECT_THAT(complaint(identityFile("int8", "[1]", R"({"npy": ")" + name + "\"}"), file_),
                HasSubstr("lies outside the folder"));
  }
}

}  // namespace
}  // namespace nnconform
