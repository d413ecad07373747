#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace nnconform::ml {

/// Runs tasks one at a time, in the order posted, on a thread of its own. Each task is destroyed
/// there too, before the next starts, so a task that only holds something releases it in order.
class Timeline {
 public:
  using Task = std::function<void()>;

  struct EndTurn {
    void operator()(Timeline* timeline) const;
  };
  /// While it is held, no task runs.
  using Turn = std::unique_ptr<Timeline, EndTurn>;

  Timeline();
  /// Waits for the tasks that are left.
  ~Timeline();

  /// The task must not throw.
  void post(Task task);
  /// Null unless nothing is queued or running. It saves a caller who would wait anyway two switches
  /// between threads.
  Turn takeTurnIfIdle();
  /// From now on, tasks are destroyed without being run.
  void abandon() { isAbandoned_ = true; }

 private:
  void work();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Task> queue_;
  bool isBusy_ = false;
  bool isStopping_ = false;
  std::atomic<bool> isAbandoned_ = false;
  std::thread thread_;
};

}  // namespace nnconform::ml
