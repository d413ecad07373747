#include "harness/run/scheduler.h"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

namespace nnconform {
namespace {

class CaseQueue {
 public:
  explicit CaseQueue(std::int64_t memory) : spareMemory_(memory) {}

  /// Throws the exception that a worker has met.
  void push(SelectedCase item) {
    std::unique_lock lock(mutex_);
    // Refilling half of the queue at a time saves waking this thread for every case.
    if (items_.size() == kCapacity || queuedBytes_ > kMostBytesReadAhead) {
      drained_.wait(lock, [&] { return isHalfEmpty() || error_; });
    }
    rethrow();
    queuedBytes_ += item.entry.bytes;
    items_.push_back(std::move(item));
    filled_.notify_one();
  }

  /// Gives nothing when the work is over. The case holds its share of memory until `finish`.
  std::optional<SelectedCase> pop() {
    std::unique_lock lock(mutex_);
    filled_.wait(lock, [&] {
      if (error_) return true;
      return items_.empty() ? closed_ : estimateMemory(items_.front().entry) <= spareMemory_;
    });
    if (items_.empty() || error_) return std::nullopt;
    std::optional<SelectedCase> item = std::move(items_.front());
    items_.pop_front();
    spareMemory_ -= estimateMemory(item->entry);
    queuedBytes_ -= item->entry.bytes;
    if (isHalfEmpty()) drained_.notify_one();
    return item;
  }

  void finish(const SelectedCase& item) {
    const std::scoped_lock lock(mutex_);
    spareMemory_ += estimateMemory(item.entry);
    filled_.notify_all();
  }

  void close(const std::exception_ptr& error = nullptr) {
    const std::scoped_lock lock(mutex_);
    closed_ = true;
    if (!error_) error_ = error;
    filled_.notify_all();
    drained_.notify_all();
  }

  void rethrow() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  static constexpr std::size_t kCapacity = 512;

  bool isHalfEmpty() const {
    return items_.size() <= kCapacity / 2 && queuedBytes_ <= kMostBytesReadAhead / 2;
  }

  std::mutex mutex_;
  std::condition_variable filled_;
  std::condition_variable drained_;
  std::deque<SelectedCase> items_;
  std::int64_t queuedBytes_ = 0;
  std::int64_t spareMemory_;
  bool closed_ = false;
  std::exception_ptr error_;
};

}  // namespace

void forEachInParallel(const CaseSet& cases, int jobs,
                       const std::function<void(const SelectedCase&)>& work) {
  if (jobs == 1) return cases.forEach(work);
  CaseQueue queue(cases.selection().memory);
  const auto closingOnError = [&](const auto& task) {
    try {
      task();
    } catch (...) {
      queue.close(std::current_exception());
    }
  };
  const auto consume = [&] {
    while (const std::optional<SelectedCase> item = queue.pop()) {
      work(*item);
      queue.finish(*item);
    }
  };
  std::vector<std::jthread> threads;
  closingOnError([&] {
    while (std::ssize(threads) < jobs) threads.emplace_back(closingOnError, consume);
    cases.forEach([&](SelectedCase item) { queue.push(std::move(item)); });
  });
  queue.close();
  threads.clear();
  queue.rethrow();
}

}  // namespace nnconform
