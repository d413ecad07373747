#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "harness/run/digest.h"
#include "harness/run/memory.h"
#include "opset/defined/defined_operator.h"
#include "reports/report.h"
#include "testcases/model_case.h"
#include "testcases/suite.h"

namespace nnconform {

/// Which cases a command works on. A case must meet every criterion that is given, and any one item
/// of a list meets it.
struct Selection {
  /// Files and folders, or "suite:NAME" for a file of the built-in suite. None means all of that.
  std::vector<std::string> paths;
  std::vector<std::string> filters;  ///< Globs, or whole names.
  std::vector<std::string> operators;
  std::vector<std::string> dataTypes;
  std::optional<std::int64_t> maxElements;
  bool smoke = false;
  std::filesystem::path failedIn;  ///< A results file.
  Shard shard;
  ModelSettings model;
  /// What the cases may take, alone or side by side.
  std::int64_t memory = usableMemory();
  CaseUse use = CaseUse::Judging;
  DefinedOperators definitions;  ///< The cases are read as written, and a run expands them.
  /// Files that "suite:NAME" also finds, although they are no part of the suite.
  std::span<const SuiteFile> moreSuiteFiles;
};

/// Entries hold their inline data and a model's weights, so only this much is read ahead.
inline constexpr std::int64_t kMostBytesReadAhead = 256 << 20;

struct SelectedCase {
  CaseEntry entry;
  std::string path;             ///< The PATH argument that gives its file.
  std::int64_t index = 0;       ///< Its place among the selected cases of all shards.
  std::int64_t occurrence = 0;  ///< How many earlier cases of its file have the same name.
};

/// The selected cases. If they are many or large, they are read again when they are visited.
class CaseSet {
 public:
  /// Reads every file, so that a bad one is found before any work starts. Throws `BadFile`, also
  /// when no case is selected or one would not fit in memory. A shard may be empty.
  explicit CaseSet(Selection selection);

  const Selection& selection() const { return selection_; }
  /// How many cases are in this shard, and in all of them.
  std::int64_t size() const { return size_; }
  std::int64_t total() const { return total_; }
  /// Its version is a digest of the files, of those that they name, and of which cases were
  /// selected.
  const Versioned& suite() const { return suite_; }

  /// The files that were read, as the entries name them.
  const std::set<std::string>& files() const { return files_; }
  /// Whether they are known to have no such case, selected or not.
  bool lacks(const std::string& name, std::int64_t occurrence) const;

  /// Visits this shard's cases in order. Throws `BadFile` if a file now has other cases.
  void forEach(const std::function<void(SelectedCase)>& visit) const;

 private:
  struct Source {
    std::string path;
    std::optional<std::string_view> builtInText;
    std::function<void(const CaseVisitor&)> read;
  };

  void findSources();
  void digestSources(Digest& digest) const;
  bool selects(const CaseEntry& entry) const;
  void requireMemory(const CaseEntry& entry) const;
  /// Visits every case. One that is not selected has the index -1.
  void scan(const std::function<void(SelectedCase)>& visit) const;

  Selection selection_;
  std::set<std::string> earlierFailures_;
  std::vector<Source> sources_;
  std::string prefix_;  ///< Of the name of every case that is read.
  std::int64_t size_ = 0;
  std::int64_t total_ = 0;
  Versioned suite_;
  std::set<std::string> files_;
  std::vector<std::size_t> caseHashes_;  ///< Sorted.
  std::vector<SelectedCase> kept_;       ///< All of the shard, or nothing.
};

}  // namespace nnconform
