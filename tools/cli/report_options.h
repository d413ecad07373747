#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "reports/report.h"
#include "tools/cli/command.h"

namespace nnconform::cli {

/// Where a report goes.
class ReportOptions {
 public:
  void addTo(CLI::App& app);

  /// The file for an option such as "--json". It is empty if none was given.
  const std::string& file(const std::string& option) const { return files_.at(option); }

  /// Declares the files as the command's outputs: see `declareOutputs`.
  void declareFiles() const;

  /// Writes the files, and the terminal's report. `onResultsSaved` is called as soon as the --json
  /// file is written.
  void write(const Report& report, const std::function<void()>& onResultsSaved = {}) const;

  /// Leaves one file as it is.
  void skip(const std::string& option) { files_.at(option).clear(); }

 private:
  std::vector<std::string> allFiles() const;

  std::map<std::string, std::string> files_;
  std::int64_t shown_ = 20;
};

}  // namespace nnconform::cli
