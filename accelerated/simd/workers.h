#pragma once

#include <atomic>
#include <cfenv>
#include <cstdint>
#include <thread>
#include <vector>

namespace nnconform::simd {

/// Rounds to nearest and keeps subnormals while it lives, whatever the thread had set.
class DefaultFloatMode {
 public:
  DefaultFloatMode() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatMode() { std::fesetenv(&saved_); }
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;

 private:
  std::fenv_t saved_{};
};

/// Threads for parallel loops that last microseconds, such as the steps of an LSTM.
///
/// Unlike OpenMP's barrier, a loop never waits for a thread that has not started on it, so a busy
/// machine only loses the speed-up. Unlike oneTBB, it allocates nothing, and a thread gets the same
/// share of the same loop each time, so that its weights are still in its cache.
class Workers {
 public:
  /// The count includes the caller. 0 means one for each core.
  explicit Workers(int count);
  ~Workers() { stop(); }

  int count() const { return static_cast<int>(shares_.size()); }

  /// Calls `body(task, thread)` once for each task. It must not throw.
  template <class Body>
  void run(std::int64_t tasks, const Body& body) {
    if (tasks == 1 || count() == 1) {
      for (std::int64_t task = 0; task < tasks; ++task) body(task, 0);
      return;
    }
    body_ = &body;
    call_ = [](const void* erased, std::int64_t task, int thread) {
      (*static_cast<const Body*>(erased))(task, thread);
    };
    share(tasks);
  }

 private:
  struct alignas(64) Share {
    std::atomic<std::int64_t> next = 0;
    std::int64_t end = 0;
  };

  void stop();
  void share(std::int64_t tasks);
  void work(int thread);
  void help(int thread);

  std::vector<Share> shares_;
  const void* body_ = nullptr;
  void (*call_)(const void*, std::int64_t, int) = nullptr;
  std::atomic<std::uint32_t> round_ = 0;
  /// Twice the number of helpers inside the loop, plus 1 while more may enter.
  std::atomic<std::uint32_t> gate_ = 0;
  std::atomic<bool> stopping_ = false;
  std::vector<std::thread> helpers_;
};

}  // namespace nnconform::simd
