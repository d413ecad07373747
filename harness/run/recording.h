#pragma once

// Cases for a device that has no link to us: graphs and raw inputs go out in a folder, and raw
// outputs come back in it. docs/vendors.md describes the layout.
//
// A case's subfolder is named by a digest of its graph, constants and inputs, so outputs of an
// earlier form of the case are never taken for the present one's.

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "testcases/case.h"

namespace nnconform {

inline constexpr int kManifestVersion = 1;

class RecordingWriter {
 public:
  /// Throws `BadFile` if the folder holds anything but an earlier export.
  explicit RecordingWriter(std::filesystem::path folder);

  /// The case must have inputs.
  void add(const Case& testCase, const std::string& file);
  /// Writes the manifest.
  void finish() const;

 private:
  std::filesystem::path folder_;
  std::vector<std::string> caseLines_;  ///< Of the manifest.
};

/// Outputs that were computed elsewhere.
class Recording {
 public:
  /// With no folder, they are each case's own expected values. Throws `BadFile` if the folder has
  /// no manifest.
  explicit Recording(std::filesystem::path folder = {});

  /// The one that "recorded" or "recorded:FOLDER" names, or nothing for any other backend.
  static std::optional<Recording> named(std::string_view backend);

  bool isInFolder() const { return !folder_.empty(); }

  /// Throws `OperationError` if an output is missing, stale or of the wrong size.
  std::vector<Tensor> outputsOf(const Case& testCase) const;

  /// The files in the directory of each case that the manifest lists.
  std::vector<std::filesystem::path> listCaseFiles() const;

 private:
  std::filesystem::path folder_;
  std::multimap<std::string, std::string> foldersByName_;
};

}  // namespace nnconform
