#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <tuple>

#include "reports/report.h"

namespace nnconform {

/// Finds a result's counterpart in an earlier run, whose files may have been elsewhere.
class EarlierRun {
 public:
  /// `files` are all the case files of the present run. `results` must outlive this.
  EarlierRun(const std::vector<Result>& results, const std::set<std::string>& files);

  /// The result of the same backend and name in the same file. Failing that, the one in a file that
  /// has since moved, whose path ends most like this one's. Null if there is none.
  const Result* find(const Result& result) const;

  /// Whether an earlier file is one of the present ones, be it in the same place or moved together
  /// with its folder.
  bool isPresent(const std::string& file) const;
  /// The absolute form of an earlier or present path.
  const std::string& resolve(const std::string& file) const { return paths_.at(file).absolute; }

 private:
  struct Path {
    std::string absolute;
    std::string reversed;  ///< In this form, paths that end alike sort together.
  };
  /// The name, backend and occurrence, and then the reversed path.
  using Key =
      std::pair<std::tuple<std::string_view, std::string_view, std::int64_t>, std::string_view>;

  const Path& addPath(const std::string& file);
  Key keyOf(const Result& result) const;

  std::map<std::string, Path> paths_;
  std::set<std::string> present_;
  std::set<std::string> arrivals_;  ///< The folder and name of each present file that is new.
  std::map<Key, const Result*> stayed_;
  std::map<Key, const Result*> moved_;
};

/// An absolute path with no links, whether or not the file exists.
std::string resolvePath(const std::string& path);

}  // namespace nnconform
