#pragma once

// Starts a program so that neither it nor anything that it starts can outlive us.
//
// A guardian process stands in between. It adopts the program's orphans, and kills them all when
// the program ends or when its lifeline to us closes, which happens even if we are killed outright.
// Process libraries stop at process groups, which a daemon leaves and a SIGKILL strands.

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <sys/types.h>

namespace nnconform {

/// Owns a file descriptor.
class FileHandle {
 public:
  explicit FileHandle(int descriptor = -1) : descriptor_(descriptor) {}
  FileHandle(FileHandle&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  FileHandle& operator=(FileHandle other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~FileHandle();

  int get() const { return descriptor_; }
  explicit operator bool() const { return descriptor_ >= 0; }

 private:
  int descriptor_;
};

struct Launch {
  std::vector<std::string> command;      ///< The program, found on PATH, and its arguments.
  std::vector<std::string> environment;  ///< NAME=VALUE items, which override our own.
  /// The descriptors on which the program reads requests and writes replies, at most 4. Its
  /// standard output is logged with its standard error when it is not the second.
  int requests = 0;
  int replies = 1;
};

class ProcessTree {
 public:
  /// `requests`, `replies` and `log` are the program's ends of three pipes.
  ProcessTree(const Launch& launch, int requests, int replies, int log);
  ProcessTree(const ProcessTree&) = delete;
  ProcessTree& operator=(const ProcessTree&) = delete;
  ~ProcessTree() { kill(); }

  /// Becomes readable when the program and all its descendants have ended.
  int endEvent() const { return lifeline_.get(); }
  /// After that event, a phrase such as "exited with status 3".
  std::string howItEnded() const;

  /// The private memory that the processes hold.
  std::int64_t residentBytes() const;

  /// Returns when they are all gone.
  void kill();

 private:
  pid_t guardian_ = 0;
  FileHandle lifeline_;
};

}  // namespace nnconform
