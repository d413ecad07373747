#pragma once

#include <span>

#include "testcases/suite.h"

namespace nnconform {

/// The files of tools/benchmarks/workloads/, which are compiled into the program.
std::span<const SuiteFile> workloadFiles();

}  // namespace nnconform
