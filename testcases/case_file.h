#pragma once

// Reading and writing case files. docs/case-files.md describes the format.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <iosfwd>
#include <span>
#include <string>
#include <vector>

#include "testcases/case.h"

namespace nnconform {

inline constexpr int kCaseFileVersion = 1;

/// A case that has been checked, but whose recipes, fills and `.npy` files are not yet in memory.
struct CaseEntry {
  std::string name;
  std::string file;
  std::vector<std::string> operators;  ///< Each name once, in order of first use.
  DataTypeSet dataTypes;               ///< Of every operand.
  std::int64_t elements = 0;           ///< In the largest operand.
  std::int64_t bytes = 0;              ///< In all operands that get values.
  std::int64_t liveElements = 0;       ///< The most, in results that are needed at one time.
  bool expectedError = false;          ///< The file says that the graph must not build.
  /// The test as JSON text, kept only if it has no `Case` to write back or expects an error.
  std::string source;
  /// The other files that its values come from.
  std::vector<std::filesystem::path> dataFiles;
  /// Throws the `TypeError` of a graph that does not build. Threads may call it at once.
  std::function<Case()> load;
};

/// Sets an entry's operators, data types and sizes.
void describeGraph(CaseEntry& entry, const Graph& graph);

using CaseVisitor = std::function<void(CaseEntry)>;

/// Throws `BadFile`, naming the file and the place, unless the whole file is well formed.
std::vector<CaseEntry> readCaseFile(const std::filesystem::path& file);
/// The same for a JSON file, a case at a time. Some may be visited before a fault is found.
void readCaseFile(const std::filesystem::path& file, const CaseVisitor& visit);
/// The same for text that stands for `file`. Cases whose names do not start with `prefix` are
/// passed over unchecked.
std::vector<CaseEntry> readCases(std::string_view text, const std::filesystem::path& file,
                                 std::string_view prefix = {});

/// Each path that is a file or an ONNX test folder, and the `.json` files, `.onnx` files and test
/// folders under each other folder, sorted. Hidden names in a folder are skipped, and a file is
/// listed once. Throws `BadFile` for a path that is not there.
std::vector<std::filesystem::path> findCaseFiles(std::span<const std::filesystem::path> paths);

/// The cases of testcases/suite/, which are compiled into the program.
std::vector<CaseEntry> builtInSuite();

/// The cases of every file under `paths`, or the built-in suite if there are no paths.
std::vector<CaseEntry> readCasesUnder(std::span<const std::filesystem::path> paths);

/// Writes a tensor to a `.npy` file, and gives the name by which the case file is to refer to it.
using TensorStore = std::function<std::string(const Tensor&)>;

/// Prints a case file, one case at a time. Every value but a NaN's payload reads back as it was.
class CaseWriter {
 public:
  /// With a store, tensors of over 256 elements go there.
  explicit CaseWriter(std::ostream& out, TensorStore store = {});

  void add(const Case& testCase);
  /// Copies a `CaseEntry::source`.
  void addSource(std::string_view source);
  /// Ends the file.
  void finish();

 private:
  std::ostream& out_;
  TensorStore store_;
  bool empty_ = true;
};

/// The text of a file that holds one case.
std::string caseFileText(const Case& testCase);

}  // namespace nnconform
