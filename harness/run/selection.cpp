#include "harness/run/selection.h"

#include <algorithm>
#include <unordered_map>

#include <fnmatch.h>

#include "opset/require.h"
#include "reports/report_json.h"
#include "reports/summary.h"

namespace nnconform {
namespace {

constexpr std::string_view kSuitePrefix = "suite:";

/// Up to so many cases are kept from the first reading, to save a second.
constexpr std::int64_t kMostKeptCases = 4096;

std::string suitePath(const SuiteFile& file) {
  return std::string(kSuitePrefix) + std::filesystem::path(file.name).replace_extension().string();
}

const SuiteFile& findSuiteFile(const std::string& path, std::span<const SuiteFile> more) {
  std::vector<std::string> known;
  for (const std::span<const SuiteFile> files : {suiteFiles(), more}) {
    for (const SuiteFile& file : files) {
      if (known.emplace_back(suitePath(file)) == path) return file;
    }
  }
  const std::vector<std::string_view> names(known.begin(), known.end());
  throw Error(ErrorKind::BadFile, unknownName("built-in file", path, names));
}

/// What the name of a case starts with, if it matches any of the globs.
std::string commonPrefix(const std::vector<std::string>& globs) {
  if (globs.empty()) return "";
  std::string prefix = globs.front().substr(0, globs.front().find_first_of("*?[\\"));
  for (const std::string& glob : globs) {
    prefix.erase(std::ranges::mismatch(prefix, glob).in1, prefix.end());
  }
  return prefix;
}

std::size_t hashOfCase(const std::string& name, std::int64_t occurrence) {
  return std::hash<std::string>()(name) + occurrence;
}

template <class Test>
bool meets(const std::vector<std::string>& criterion, const Test& test) {
  return criterion.empty() || std::ranges::any_of(criterion, test);
}

}  // namespace

CaseSet::CaseSet(Selection selection) : selection_(std::move(selection)) {
  for (const std::string& op : selection_.operators) findOperator(op);
  for (const std::string& type : selection_.dataTypes) parseDataType(type);
  if (!selection_.failedIn.empty()) {
    for (const Result& result : readReport(selection_.failedIn).results) {
      if (isFailure(result.status()) || isBlocking(result)) earlierFailures_.insert(result.name);
    }
  }
  findSources();

  const bool hasPipe = std::ranges::any_of(sources_, [](const Source& source) {
    return !source.builtInText && std::filesystem::is_other(source.path);
  });
  Digest digest;
  std::set<std::filesystem::path> dataFiles;
  std::int64_t bytes = 0;
  scan([&](SelectedCase item) {
    files_.insert(item.entry.file);
    caseHashes_.push_back(hashOfCase(item.entry.name, item.occurrence));
    if (item.index < 0) return;
    digest.add(fmt::format("{}:{}", caseHashes_.size(), item.entry.name));
    for (const std::filesystem::path& file : item.entry.dataFiles) {
      if (dataFiles.insert(file).second) digest.addFile(file);
    }
    ++total_;
    if (!selection_.shard.holds(item.index)) return;
    requireMemory(item.entry);
    // The last case is in memory anyway, whatever its size.
    const bool isLight = ++size_ <= kMostKeptCases && bytes <= kMostBytesReadAhead;
    bytes += item.entry.bytes;
    if (isLight || hasPipe) {
      kept_.push_back(std::move(item));
    } else {
      kept_.clear();
    }
  });
  std::ranges::sort(caseHashes_);
  digestSources(digest);

  constexpr std::size_t kMostNamedPaths = 3;
  const std::vector<std::string>& paths = selection_.paths;
  suite_ = {paths.empty()                    ? "the built-in suite"
            : paths.size() > kMostNamedPaths ? counted(std::ssize(sources_), "file")
                                             : fmt::to_string(fmt::join(paths, ", ")),
            digest.shortHex()};
  if (total_ == 0) fail(ErrorKind::BadFile, "no case is selected in {}", suite_.name);
}

void CaseSet::findSources() {
  // A user's files are checked in full. Ours are known to be sound, and one case should start fast.
  const auto isBuiltIn = [](const std::string& path) { return path.starts_with(kSuitePrefix); };
  if (std::ranges::all_of(selection_.paths, isBuiltIn)) prefix_ = commonPrefix(selection_.filters);
  const auto addBuiltIn = [&](const SuiteFile& file) {
    sources_.push_back({suitePath(file), file.text, [&file, prefix = prefix_](const auto& visit) {
                          for (CaseEntry& entry : file.read(prefix)) visit(std::move(entry));
                        }});
  };
  if (selection_.paths.empty()) std::ranges::for_each(suiteFiles(), addBuiltIn);
  std::vector<std::filesystem::path> onDisk;
  for (const std::string& path : selection_.paths) {
    if (!isBuiltIn(path)) {
      onDisk.emplace_back(path);
    } else if (std::ranges::count(sources_, path, &Source::path) == 0) {
      addBuiltIn(findSuiteFile(path, selection_.moreSuiteFiles));
    }
  }
  for (const std::filesystem::path& file : findCaseFiles(onDisk)) {
    sources_.push_back(
        {file.string(), std::nullopt, [file, model = selection_.model](const auto& visit) {
           if (!isModel(file)) return readCaseFile(file, visit);
           for (CaseEntry& entry : readModelCases(file, model)) visit(std::move(entry));
         }});
  }
}

void CaseSet::digestSources(Digest& digest) const {
  for (const Source& source : sources_) {
    if (source.builtInText) {
      digest.add(*source.builtInText);
    } else if (std::filesystem::is_regular_file(source.path)) {
      digest.addFile(source.path);
    }
  }
  digest.add(fmt::format("{} {}", selection_.model.dimensions, selection_.model.seed));
  for (const auto& input : selection_.model.inputs) digest.addFile(input.second);
  for (const DefinedOperator& definition : selection_.definitions.all()) {
    digest.add(definition.source);
  }
}

bool CaseSet::selects(const CaseEntry& entry) const {
  const auto matches = [&](const std::string& glob) {
    return glob == entry.name || fnmatch(glob.c_str(), entry.name.c_str(), 0) == 0;
  };
  const auto uses = [&](const std::string& op) {
    return std::ranges::count(entry.operators, op) != 0;
  };
  const auto has = [&](const std::string& type) {
    return entry.dataTypes.contains(parseDataType(type));
  };
  return meets(selection_.filters, matches) && meets(selection_.operators, uses) &&
         meets(selection_.dataTypes, has) &&
         entry.elements <= selection_.maxElements.value_or(entry.elements) &&
         (!selection_.smoke || isInSmokeTier(entry.name)) &&
         (selection_.failedIn.empty() || earlierFailures_.contains(entry.name));
}

void CaseSet::requireMemory(const CaseEntry& entry) const {
  const std::int64_t bytes = estimateMemory(entry, selection_.use);
  if (bytes <= selection_.memory) return;
  fail(ErrorKind::BadFile,
       "{}: {}: the case may need {} MiB of memory, and there are {} MiB. Its largest operand "
       "has {} elements; --max-elements leaves it out, and a larger --memory tries it all the same",
       entry.file, entry.name, bytes >> 20, selection_.memory >> 20, entry.elements);
}

void CaseSet::scan(const std::function<void(SelectedCase)>& visit) const {
  std::int64_t selected = 0;
  for (const Source& source : sources_) {
    std::unordered_map<std::string, std::int64_t> occurrences;
    source.read([&](CaseEntry entry) {
      const std::int64_t index = selects(entry) ? selected++ : -1;
      const std::int64_t occurrence = occurrences[entry.name]++;
      visit({std::move(entry), source.path, index, occurrence});
    });
  }
}

bool CaseSet::lacks(const std::string& name, std::int64_t occurrence) const {
  return name.starts_with(prefix_) &&
         !std::ranges::binary_search(caseHashes_, hashOfCase(name, occurrence));
}

void CaseSet::forEach(const std::function<void(SelectedCase)>& visit) const {
  if (std::ssize(kept_) == size_) {
    for (const SelectedCase& item : kept_) visit(item);
    return;
  }
  const auto failAsChanged = [&] {
    fail(ErrorKind::BadFile, "{} changed while it was in use", suite_.name);
  };
  std::int64_t selected = 0;
  scan([&](SelectedCase item) {
    if (item.index < 0) return;
    if (++selected > total_) failAsChanged();
    if (!selection_.shard.holds(item.index)) return;
    requireMemory(item.entry);
    visit(std::move(item));
  });
  if (selected < total_) failAsChanged();
}

}  // namespace nnconform
