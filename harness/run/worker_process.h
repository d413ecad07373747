#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "harness/run/process_tree.h"
#include "opset/error.h"
#include "reports/verdict.h"

namespace nnconform {

/// A worker crashed, hung, grew too large or broke the protocol, and is gone.
class BackendLost : public Error {
 public:
  BackendLost(Status status, const std::string& message, const std::string& log)
      : Error(ErrorKind::UnknownError, message), status_(status), log_(log) {}

  /// `Crash` or `Timeout`.
  Status status() const { return status_; }
  /// The end of what it wrote to its standard error.
  std::string log() const { return log_.what(); }

 private:
  Status status_;
  std::runtime_error log_;  // Unlike a string, this is copied without throwing.
};

/// A program that is not trusted to answer, to stop talking or to stay small. Every wait for it
/// has a deadline, and throws `BackendLost` or `Interrupted`.
class WorkerProcess {
 public:
  WorkerProcess(const Launch& launch, std::int64_t memoryLimit);
  /// Closes the program's input, and gives it a moment to leave by itself.
  ~WorkerProcess();

  /// Starts the clock for the reads and writes that follow. `step` names them in messages, and
  /// must outlive them.
  void allow(double seconds, std::string_view step);

  /// The bytes may stay queued until the next read.
  void write(std::span<const std::byte> bytes);
  void write(std::string_view text) { write(std::as_bytes(std::span(text))); }

  /// The text before the next `delimiter`, which must come within `limit` bytes.
  std::string readUntil(char delimiter, std::size_t limit);
  void read(std::span<std::byte> bytes);

  /// Kills the program, and throws "the worker `what` during STEP".
  [[noreturn]] void lose(std::string_view what, Status status = Status::Crash);

  /// The end of its standard error since the last call.
  std::string takeLog();

 private:
  using Clock = std::chrono::steady_clock;

  void send(std::span<const std::byte> bytes);
  void flush();
  /// Waits for a reply, or with `sending` also for room in the pipe.
  void await(bool sending);
  /// Gives the milliseconds until the limits must be looked at again.
  int enforceLimits();
  void collectLog();
  /// Whether the program ends within a short time.
  bool awaitEnd();

  FileHandle requests_;
  /// While we hold the reading end as well, writing to a dead worker cannot raise SIGPIPE.
  FileHandle requestsReader_;
  FileHandle replies_;
  FileHandle errors_;
  std::optional<ProcessTree> tree_;

  std::string outbox_;
  std::string inbox_;
  std::string log_;

  std::int64_t memoryLimit_;
  double secondsAllowed_ = 0;
  std::string_view step_;
  Clock::time_point stepStart_;
  Clock::time_point lastMemoryCheck_ = Clock::now();
};

}  // namespace nnconform
