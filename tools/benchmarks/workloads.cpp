#include "tools/benchmarks/workloads.h"

#include <array>

namespace nnconform {

std::span<const SuiteFile> workloadFiles() {
  constexpr std::string_view kStandard =
#include "embedded/standard.json.inc"
      ;
  constexpr std::string_view kOdd =
#include "embedded/odd.json.inc"
      ;
  constexpr std::string_view kOperators =
#include "embedded/operators.json.inc"
      ;
  static constexpr std::array<SuiteFile, 3> kFiles = {{{"bench-standard.json", kStandard},
                                                       {"bench-odd.json", kOdd},
                                                       {"bench-operators.json", kOperators}}};
  return kFiles;
}

}  // namespace nnconform
