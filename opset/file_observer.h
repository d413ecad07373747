#pragma once

#include <filesystem>

namespace nnconform {

/// Is called, from any thread, before each access through opset/file.h. It may throw to prevent the
/// access.
class FileObserver {
 public:
  virtual ~FileObserver() = default;

  virtual void observeRead(const std::filesystem::path& path) = 0;
  virtual void observeWrite(const std::filesystem::path& path) = 0;
};

/// Sets the observer of this process, or none for null. Call it before any thread uses a file.
void setFileObserver(FileObserver* observer);

}  // namespace nnconform
