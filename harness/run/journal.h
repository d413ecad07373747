#pragma once

#include <filesystem>
#include <fstream>
#include <vector>

#include "reports/report.h"

namespace nnconform {

/// Saves each result as it comes, in FILE.partial beside the results file, so that even a run that
/// is killed can resume. It holds a line of JSON for the heading, and one for each result.
class Journal {
 public:
  /// Starts afresh with the heading and results that `report` has.
  Journal(const std::filesystem::path& resultsFile, const Report& report);

  void add(const Result& result);
  /// Removes it, once the results file has taken over.
  void discard();

  static std::filesystem::path getPath(std::filesystem::path resultsFile);

  /// The results of an unfinished attempt at the same run: those of its journal, or else of its
  /// results file, or none. Throws `BadFile` if they are from another run or a finished one.
  static std::vector<Result> recover(const std::filesystem::path& resultsFile,
                                     const Report& report);

 private:
  std::filesystem::path path_;
  std::ofstream stream_;
};

}  // namespace nnconform
