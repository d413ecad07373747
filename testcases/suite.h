#pragma once

// The files of testcases/suite/, which are compiled into the program.

#include <span>
#include <string_view>
#include <vector>

#include "testcases/case_file.h"

namespace nnconform {

struct SuiteFile {
  std::string_view name;  ///< Such as "add.json".
  std::string_view text;

  /// The cases whose names start with `prefix`. The others cost little or nothing.
  std::vector<CaseEntry> read(std::string_view prefix = {}) const;
};

std::span<const SuiteFile> suiteFiles();

/// Whether a built-in case is one of the few small ones for slow simulators.
bool isInSmokeTier(std::string_view caseName);

}  // namespace nnconform
