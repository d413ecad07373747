// Finding the case files and models under the paths that a user gives.

#include <algorithm>
#include <set>

#include "opset/require.h"
#include "testcases/case_file.h"
#include "testcases/model_case.h"

namespace nnconform {
namespace {

std::vector<std::filesystem::path> caseFilesUnder(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> files;
  for (std::filesystem::recursive_directory_iterator item(folder), end; item != end; ++item) {
    if (item->path().filename().string().starts_with('.')) {
      item.disable_recursion_pending();
    } else if (isModel(item->path()) ||
               (item->path().extension() == ".json" && item->is_regular_file())) {
      files.push_back(item->path());
      item.disable_recursion_pending();
    }
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace

std::vector<std::filesystem::path> findCaseFiles(std::span<const std::filesystem::path> paths) {
  std::vector<std::filesystem::path> files;
  std::set<std::filesystem::path> seen;
  for (const std::filesystem::path& path : paths) {
    try {
      if (!exists(path)) fail(ErrorKind::BadFile, "{}: no such file or folder", path.string());
      const bool isSearched = is_directory(path) && !isOnnxTestFolder(path);
      for (const auto& file : isSearched ? caseFilesUnder(path) : std::vector{path}) {
        if (seen.insert(absolute(file).lexically_normal()).second) files.push_back(file);
      }
    } catch (const std::filesystem::filesystem_error& error) {
      fail(ErrorKind::BadFile, "{}: {}", path.string(), error.code().message());
    }
  }
  return files;
}

std::vector<CaseEntry> readCasesUnder(std::span<const std::filesystem::path> paths) {
  if (paths.empty()) return builtInSuite();
  std::vector<CaseEntry> entries;
  for (const std::filesystem::path& file : findCaseFiles(paths)) {
    std::ranges::move(readCaseFile(file), std::back_inserter(entries));
  }
  return entries;
}

}  // namespace nnconform
