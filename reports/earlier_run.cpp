#include "reports/earlier_run.h"

#include <algorithm>
#include <filesystem>

namespace nnconform {
namespace {

std::string folderAndName(const std::filesystem::path& file) {
  return file.parent_path().filename() / file.filename();
}

}  // namespace

std::string resolvePath(const std::string& path) {
  std::error_code error;
  const auto resolved =
      std::filesystem::weakly_canonical(std::filesystem::current_path() / path, error);
  return error ? path : resolved.string();
}

EarlierRun::EarlierRun(const std::vector<Result>& results, const std::set<std::string>& files) {
  for (const std::string& file : files) present_.insert(addPath(file).absolute);
  std::set<std::string> newFiles = present_;
  for (const Result& result : results) {
    const std::string& path = addPath(result.file).absolute;
    (present_.contains(path) ? stayed_ : moved_).emplace(keyOf(result), &result);
    newFiles.erase(path);
  }
  for (const std::string& path : newFiles) arrivals_.insert(folderAndName(path));
}

const EarlierRun::Path& EarlierRun::addPath(const std::string& file) {
  const auto [item, isNew] = paths_.try_emplace(file);
  Path& path = item->second;
  if (isNew) {
    path.absolute = resolvePath(file);
    path.reversed.assign(path.absolute.rbegin(), path.absolute.rend());
  }
  return path;
}

EarlierRun::Key EarlierRun::keyOf(const Result& result) const {
  return {{result.name, result.backend, result.occurrence}, paths_.at(result.file).reversed};
}

const Result* EarlierRun::find(const Result& result) const {
  const Key key = keyOf(result);
  if (const auto found = stayed_.find(key); found != stayed_.end()) return found->second;
  // The path that ends most like this one sorts just before or after it.
  const auto likeness = [&](auto item) -> std::ptrdiff_t {
    if (item == moved_.end() || item->first.first != key.first) return -1;
    return std::ranges::mismatch(key.second, item->first.second).in1 - key.second.begin();
  };
  const auto after = moved_.lower_bound(key);
  const auto before = after == moved_.begin() ? moved_.end() : std::prev(after);
  const auto best = likeness(before) >= likeness(after) ? before : after;
  return likeness(best) < 0 ? nullptr : best->second;
}

bool EarlierRun::isPresent(const std::string& file) const {
  return present_.contains(resolve(file)) || arrivals_.contains(folderAndName(resolve(file)));
}

}  // namespace nnconform
