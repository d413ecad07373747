#include "harness/run/worker_process.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "harness/run/interrupt.h"
#include "opset/require.h"

namespace nnconform {
namespace {

/// How often a wait looks at the clock, the worker's memory and Ctrl-C.
constexpr std::chrono::milliseconds kTick{50};
/// How long a worker has to exit once a pipe has closed.
constexpr std::chrono::seconds kGrace{2};
/// A pipe's capacity on Linux.
constexpr std::size_t kPipeBytes = 1 << 16;
/// Enough for a stack trace.
constexpr std::size_t kLogBytes = 4096;

struct Pipe {
  Pipe() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) {
      fail(ErrorKind::UnknownError, "cannot start a worker: {}", std::strerror(errno));
    }
    reader = FileHandle(ends[0]);
    writer = FileHandle(ends[1]);
  }

  FileHandle reader;
  FileHandle writer;
};

FileHandle nonBlocking(FileHandle file) {
  fcntl(file.get(), F_SETFL, O_NONBLOCK);
  return file;
}

/// Appends what `file` has ready, and closes it at its end.
bool readSome(FileHandle& file, std::string& text) {
  std::array<char, kPipeBytes> chunk;
  const ssize_t count = read(file.get(), chunk.data(), chunk.size());
  if (count == 0) file = FileHandle();
  if (count > 0) text.append(chunk.data(), count);
  return count > 0;
}

}  // namespace

WorkerProcess::WorkerProcess(const Launch& launch, std::int64_t memoryLimit)
    : memoryLimit_(memoryLimit) {
  Pipe requests;
  Pipe replies;
  Pipe errors;
  tree_.emplace(launch, requests.reader.get(), replies.writer.get(), errors.writer.get());
  requests_ = nonBlocking(std::move(requests.writer));
  requestsReader_ = std::move(requests.reader);
  replies_ = nonBlocking(std::move(replies.reader));
  errors_ = nonBlocking(std::move(errors.reader));
}

WorkerProcess::~WorkerProcess() {
  requests_ = FileHandle();
  awaitEnd();
}

void WorkerProcess::allow(double seconds, std::string_view step) {
  secondsAllowed_ = seconds;
  step_ = step;
  stepStart_ = Clock::now();
}

void WorkerProcess::write(std::span<const std::byte> bytes) {
  if (outbox_.size() + bytes.size() <= kPipeBytes) {
    outbox_.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  } else {
    flush();
    send(bytes);
  }
}

void WorkerProcess::flush() {
  send(std::as_bytes(std::span(outbox_)));
  outbox_.clear();
}

void WorkerProcess::send(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(requests_.get(), bytes.data(), bytes.size());
    if (count > 0) {
      bytes = bytes.subspan(count);
    } else {
      await(true);
    }
  }
}

std::string WorkerProcess::readUntil(char delimiter, std::size_t limit) {
  flush();
  std::size_t end = inbox_.find(delimiter);
  while (end == std::string::npos) {
    const std::size_t searched = inbox_.size();
    if (searched > limit) lose(fmt::format("sent over {} bytes without ending its reply", limit));
    await(false);
    end = inbox_.find(delimiter, searched);
  }
  std::string text = inbox_.substr(0, end);
  inbox_.erase(0, end + 1);
  return text;
}

void WorkerProcess::read(std::span<std::byte> bytes) {
  while (!bytes.empty()) {
    if (inbox_.empty()) await(false);
    const std::size_t count = std::min(bytes.size(), inbox_.size());
    std::memcpy(bytes.data(), inbox_.data(), count);
    inbox_.erase(0, count);
    bytes = bytes.subspan(count);
  }
}

void WorkerProcess::await(bool sending) {
  for (;;) {
    const int patience = enforceLimits();
    if (!replies_) lose(awaitEnd() ? tree_->howItEnded() : "closed its output");
    // Taking replies while we send keeps both sides moving. A flood stays in the pipe.
    const bool wantsReplies = !sending || inbox_.size() < 16 * kPipeBytes;
    std::array<pollfd, 4> events = {{{wantsReplies ? replies_.get() : -1, POLLIN},
                                     {sending ? requests_.get() : -1, POLLOUT},
                                     {errors_.get(), POLLIN},
                                     {tree_->endEvent(), POLLIN}}};
    poll(events.data(), events.size(), patience);
    const auto [reply, room, error, end] = events;
    if (error.revents != 0) collectLog();
    const bool received = reply.revents != 0 && readSome(replies_, inbox_);
    if (sending ? room.revents != 0 : received) return;
    if (end.revents != 0 && !received) lose(tree_->howItEnded());
  }
}

int WorkerProcess::enforceLimits() {
  if (interruptSignal() != 0) throw Interrupted();
  const Clock::time_point now = Clock::now();
  const double left = secondsAllowed_ - std::chrono::duration<double>(now - stepStart_).count();
  if (left < 0) lose(fmt::format("gave no answer in {:g} s", secondsAllowed_), Status::Timeout);
  if (now - lastMemoryCheck_ >= kTick) {
    lastMemoryCheck_ = now;
    if (tree_->residentBytes() > memoryLimit_) {
      lose(fmt::format("passed its memory limit of {} MiB", memoryLimit_ >> 20));
    }
  }
  return static_cast<int>(std::min<double>(1000 * left + 1, kTick.count()));
}

void WorkerProcess::collectLog() {
  readSome(errors_, log_);
  if (log_.size() > kLogBytes) log_.erase(0, log_.size() - kLogBytes);
}

bool WorkerProcess::awaitEnd() {
  const Clock::time_point start = Clock::now();
  while (Clock::now() - start < (interruptSignal() == 0 ? kGrace : kTick)) {
    std::array<pollfd, 2> events = {{{tree_->endEvent(), POLLIN}, {errors_.get(), POLLIN}}};
    poll(events.data(), events.size(), static_cast<int>(kTick.count()));
    if (events[0].revents != 0) return true;
    if (events[1].revents != 0) collectLog();
  }
  return false;
}

void WorkerProcess::lose(std::string_view what, Status status) {
  tree_->kill();
  throw BackendLost(status, fmt::format("the worker {} during {}", what, step_), takeLog());
}

std::string WorkerProcess::takeLog() {
  collectLog();
  return std::exchange(log_, {});
}

}  // namespace nnconform
