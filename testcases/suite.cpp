#include "testcases/suite.h"

#include <algorithm>
#include <string>

namespace nnconform {

std::vector<CaseEntry> SuiteFile::read(std::string_view prefix) const {
  // In an operator's own file, every name starts with the operator's.
  const std::string_view stem = name.substr(0, name.find('.'));
  if (std::ranges::count(allOperators(), stem, &Operator::name) != 0 && !prefix.starts_with(stem) &&
      !stem.starts_with(prefix)) {
    return {};
  }
  return readCases(text, std::filesystem::path("testcases/suite") / name, prefix);
}

std::span<const SuiteFile> suiteFiles() {
  static const std::vector<SuiteFile> kFiles = {
#include "embedded/suite.inc"
  };
  return kFiles;
}

std::vector<CaseEntry> builtInSuite() {
  std::vector<CaseEntry> entries;
  for (const SuiteFile& file : suiteFiles()) {
    std::ranges::move(file.read(), std::back_inserter(entries));
  }
  return entries;
}

bool isInSmokeTier(std::string_view caseName) {
  constexpr std::string_view kLines = "\n"
#include "embedded/smoke.txt.inc"
      ;
  return kLines.find("\n" + std::string(caseName) + "\n") != std::string_view::npos;
}

}  // namespace nnconform
