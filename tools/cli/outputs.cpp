#include "tools/cli/outputs.h"

#include <algorithm>
#include <iostream>

#include "opset/file.h"
#include "testcases/case_file.h"

namespace nnconform::cli {
namespace {

bool isStandardOutput(const std::string& file) { return file == "-" || file == "/dev/stdout"; }

}  // namespace

std::ostream& streamBeside(const std::vector<std::string>& files) {
  return std::ranges::any_of(files, isStandardOutput) ? std::cerr : std::cout;
}

void writeFindings(const std::string& jsonFile, const Printer& json, const Printer& summary) {
  if (!jsonFile.empty()) writeFile(jsonFile, json);
  summary(streamBeside({jsonFile}));
}

void writeCaseFile(const std::filesystem::path& file, std::span<const Case> cases) {
  writeFile(file, [&](std::ostream& out) {
    CaseWriter writer(out);
    for (const Case& testCase : cases) writer.add(testCase);
    writer.finish();
  });
}

}  // namespace nnconform::cli
