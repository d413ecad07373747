#include "accelerated/runtime/timeline.h"

#include <utility>

namespace nnconform::ml {

Timeline::Timeline() : thread_([this] { work(); }) {}

Timeline::~Timeline() {
  {
    const std::scoped_lock lock(mutex_);
    isStopping_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void Timeline::post(Task task) {
  std::unique_lock lock(mutex_);
  const bool needsWaking = queue_.empty() && !isBusy_;
  queue_.push_back(std::move(task));
  lock.unlock();
  if (needsWaking) changed_.notify_one();
}

Timeline::Turn Timeline::takeTurnIfIdle() {
  const std::scoped_lock lock(mutex_);
  if (isBusy_ || !queue_.empty()) return nullptr;
  isBusy_ = true;
  return Turn(this);
}

void Timeline::EndTurn::operator()(Timeline* timeline) const {
  const std::scoped_lock lock(timeline->mutex_);
  timeline->isBusy_ = false;
  if (!timeline->queue_.empty()) timeline->changed_.notify_one();
}

void Timeline::work() {
  std::vector<Task> batch;
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return !isBusy_ && (isStopping_ || !queue_.empty()); });
    if (queue_.empty()) return;
    // Taking the whole queue at once keeps the lock free for those who post.
    batch.swap(queue_);
    isBusy_ = true;
    lock.unlock();
    for (Task& task : batch) {
      if (!isAbandoned_) task();
      task = nullptr;
    }
    batch.clear();
    lock.lock();
    isBusy_ = false;
  }
}

}  // namespace nnconform::ml
