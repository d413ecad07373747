#include "tools/cli/output_guard.h"

#include <map>
#include <mutex>
#include <set>
#include <variant>

#include <sys/stat.h>

#include "opset/file.h"
#include "opset/file_observer.h"
#include "opset/require.h"

namespace nnconform::cli {
namespace {

namespace fs = std::filesystem;

/// The device and inode of a file, or its resolved path if it does not exist.
using FileIdentity = std::variant<std::pair<dev_t, ino_t>, fs::path>;

/// The file that `writeFile` replaces. A dangling link is followed too, since another output may
/// create its target.
fs::path resolveTarget(const fs::path& path) {
  constexpr int kMaxLinkDepth = 40;  // As in Linux.
  std::error_code error;
  fs::path target = fs::weakly_canonical(fs::absolute(path, error), error);
  for (int depth = 0; depth < kMaxLinkDepth && fs::is_symlink(target, error); ++depth) {
    target = fs::weakly_canonical(target.parent_path() / fs::read_symlink(target, error), error);
  }
  return target.empty() ? path : target;
}

FileIdentity identifyFile(const fs::path& path) {
  struct stat status = {};
  if (stat(path.c_str(), &status) == 0) return std::pair(status.st_dev, status.st_ino);
  // "missing/../file" cannot be opened, but `writeFile` normalizes it to "file".
  fs::path target = resolveTarget(path);
  if (stat(target.c_str(), &status) == 0) return std::pair(status.st_dev, status.st_ino);
  return target;
}

FileIdentity identifyOutput(const fs::path& path) {
  return identifyFile(path == "-" ? "/dev/stdout" : path);
}

class OutputGuard final : public FileObserver {
 public:
  void observeRead(const fs::path& path) override {
    std::error_code error;
    if (!fs::is_regular_file(path, error)) return;
    const FileIdentity identity = identifyFile(path);
    const std::scoped_lock lock(mutex_);
    if (updatableFiles_.contains(identity)) return;
    inputs_.try_emplace(identity, path);
    if (const auto output = outputs_.find(identity); output != outputs_.end()) {
      failOnOverwrite(output->second, "input", path);
    }
  }

  void observeWrite(const fs::path& path) override {
    const FileIdentity identity = identifyOutput(path);
    const std::scoped_lock lock(mutex_);
    if (const auto input = inputs_.find(identity); input != inputs_.end()) {
      failOnOverwrite(path, "input", input->second);
    }
  }

  void addOutput(const fs::path& path) {
    observeWrite(path);
    const std::scoped_lock lock(mutex_);
    if (const auto [other, isNew] = outputs_.try_emplace(identifyOutput(path), path); !isNew) {
      failOnOverwrite(path, "output", other->second);
    }
  }

  void addUpdatableFile(const fs::path& path) {
    const std::scoped_lock lock(mutex_);
    updatableFiles_.insert(identifyFile(path));
  }

 private:
  [[noreturn]] static void failOnOverwrite(const fs::path& output, std::string_view role,
                                           const fs::path& other) {
    fail(ErrorKind::BadFile, "writing {} would overwrite the {} {}", output.string(), role,
         other.string());
  }

  std::mutex mutex_;
  std::map<FileIdentity, fs::path> inputs_;
  std::map<FileIdentity, fs::path> outputs_;
  std::set<FileIdentity> updatableFiles_;
};

OutputGuard& getOutputGuard() {
  static OutputGuard guard;
  return guard;
}

}  // namespace

void installOutputGuard() { setFileObserver(&getOutputGuard()); }

void declareOutputs(const std::vector<std::string>& paths) {
  // This creates the missing directories, and so comes before any link to them is resolved.
  for (const std::string& path : paths) {
    if (!path.empty()) requireWritable(path);
  }
  for (const std::string& path : paths) {
    if (!path.empty() && path != "/dev/null") getOutputGuard().addOutput(path);
  }
}

void declareOutputDirectory(const fs::path& path) {
  if (path.empty()) return;
  // "directory/" and "directory" must be one output.
  getOutputGuard().addOutput(path.has_filename() ? path : path.parent_path());
}

void declareInput(const fs::path& path) { getOutputGuard().observeRead(path); }

void allowUpdate(const fs::path& path) { getOutputGuard().addUpdatableFile(path); }

bool isSameFile(const fs::path& first, const fs::path& second) {
  return !first.empty() && !second.empty() && identifyFile(first) == identifyFile(second);
}

}  // namespace nnconform::cli
