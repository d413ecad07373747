#include "opset/file.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <iostream>
#include <random>

#include <unistd.h>

#include "opset/file_observer.h"
#include "opset/require.h"

namespace nnconform {
namespace {

namespace fs = std::filesystem;

FileObserver* fileObserver = nullptr;

[[noreturn]] void failToAccess(std::string_view verb, const fs::path& path, int code) {
  fail(ErrorKind::BadFile, "cannot {} {}: {}", verb, path.string(), std::strerror(code));
}

void requireSize(const fs::path& path, std::uintmax_t size, std::uintmax_t most) {
  if (size <= most) return;
  fail(ErrorKind::BadFile, "{}: a file may have at most {} bytes", path.string(), most);
}

/// A hidden file beside a target. It is removed unless it takes the target's place.
class Replacement {
 public:
  explicit Replacement(const fs::path& path) {
    std::error_code error;
    target_ = fs::weakly_canonical(fs::absolute(path), error);
    if (!error) fs::create_directories(target_.parent_path(), error);
    if (error) failToAccess("write", path, error.value());
    if (fs::is_directory(target_)) failToAccess("write", path, EISDIR);
    // Containers that share a folder may have the same process ids.
    thread_local const unsigned kWriter = std::random_device()();
    draft_ = target_.parent_path() / fmt::format(".nnconform-{:08x}.tmp", kWriter);
    stream_.open(draft_, std::ios::binary);
    if (!stream_) failToAccess("write", path, errno);
  }
  ~Replacement() { unlink(draft_.c_str()); }

  std::ostream& stream() { return stream_; }

  void commit() {
    stream_.close();
    if (!stream_) failToAccess("write", target_, errno);
    std::error_code error;
    if (fs::exists(target_)) fs::permissions(draft_, fs::status(target_).permissions(), error);
    fs::rename(draft_, target_, error);
    if (error) failToAccess("write", target_, error.value());
  }

 private:
  fs::path target_;
  fs::path draft_;
  std::ofstream stream_;
};

}  // namespace

void setFileObserver(FileObserver* observer) { fileObserver = observer; }

std::ifstream openFile(const fs::path& path, std::uintmax_t maxBytes) {
  if (fileObserver != nullptr) fileObserver->observeRead(path);
  std::ifstream stream(path, std::ios::binary);
  if (!stream) failToAccess("read", path, errno);
  if (fs::is_directory(path)) failToAccess("read", path, EISDIR);
  if (fs::is_regular_file(path)) requireSize(path, fs::file_size(path), maxBytes);
  return stream;
}

fs::path fileWithin(const fs::path& folder, const std::string& name) {
  std::error_code error;
  const fs::path root = fs::canonical(folder.empty() ? "." : folder, error);
  // Links are resolved only up to the first part that is missing, so "missing/../link" must become
  // "link" beforehand.
  fs::path file = fs::weakly_canonical((root / name).lexically_normal(), error);
  if (error) fail(ErrorKind::BadFile, "\"{}\": {}", name, error.message());
  if (root.empty() || std::ranges::mismatch(root, file).in1 != root.end()) {
    fail(ErrorKind::BadFile, "\"{}\" lies outside the folder of the file that names it", name);
  }
  return file;
}

std::string readFile(const fs::path& path) {
  std::ifstream stream = openFile(path, kMaxFileBytes);
  std::string bytes;
  std::array<char, 1 << 16> chunk{};
  while (stream.read(chunk.data(), chunk.size()).gcount() > 0) {
    requireSize(path, bytes.append(chunk.data(), stream.gcount()).size(), kMaxFileBytes);
  }
  if (stream.bad()) failToAccess("read", path, errno);
  return bytes;
}

bool isStream(const fs::path& path) {
  std::error_code ignored;
  return path == "-" || path == "/dev/stdout" || fs::is_other(path, ignored);
}

void writeFile(const fs::path& path, const std::function<void(std::ostream&)>& write) {
  if (fileObserver != nullptr) fileObserver->observeWrite(path);
  if (!isStream(path)) {
    Replacement replacement(path);
    write(replacement.stream());
    return replacement.commit();
  }
  std::ofstream device;
  const bool isOutput = path == "-" || path == "/dev/stdout";
  if (!isOutput) device.open(path, std::ios::binary);
  std::ostream& stream = isOutput ? std::cout : device;
  write(stream);
  if (!stream.flush()) failToAccess("write", path, errno);
}

void writeFile(const fs::path& path, std::string_view bytes) {
  writeFile(path, [&](std::ostream& stream) { stream << bytes; });
}

void requireWritable(const fs::path& path) {
  if (!isStream(path)) const Replacement trial(path);
}

}  // namespace nnconform
