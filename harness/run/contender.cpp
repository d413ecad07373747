#include "harness/run/contender.h"

#include <condition_variable>
#include <mutex>

namespace nnconform {
namespace {

class LiveContender : public Contender {
 public:
  LiveContender(std::string name, BackendFactory makeBackend, int mostWorkers)
      : makeBackend_(std::move(makeBackend)), idle_(mostWorkers) {
    idle_.back() = makeBackend_();
    const BackendInfo& info = idle_.back()->info();
    record_ = {std::move(name), info.version, info.engine, info.devices};
  }

  const BackendRecord& record() const override { return record_; }

  Result attempt(Trial& trial, const Terms& terms) override {
    Lease lease(*this);
    if (lease.backend == nullptr) lease.backend = makeBackend_();
    return trial.run(*lease.backend, terms);
  }

 private:
  struct Lease {
    explicit Lease(LiveContender& lender) : owner(lender) {
      std::unique_lock lock(owner.mutex_);
      owner.returned_.wait(lock, [&] { return !owner.idle_.empty(); });
      backend = std::move(owner.idle_.back());
      owner.idle_.pop_back();
    }
    ~Lease() {
      const std::scoped_lock lock(owner.mutex_);
      owner.idle_.push_back(std::move(backend));
      owner.returned_.notify_one();
    }

    LiveContender& owner;
    std::unique_ptr<Backend> backend;
  };

  BackendFactory makeBackend_;
  BackendRecord record_;
  std::mutex mutex_;
  std::condition_variable returned_;
  std::vector<std::unique_ptr<Backend>> idle_;  ///< A null one has not been needed yet.
};

class RecordedContender : public Contender {
 public:
  RecordedContender(std::string name, Recording recording)
      : record_{std::move(name)}, recording_(std::move(recording)) {
    if (recording_.isInFolder()) record_.engine = record_.name;
  }

  const BackendRecord& record() const override { return record_; }

  Result attempt(Trial& trial, const Terms& terms) override {
    return trial.replay(recording_, terms);
  }

 private:
  BackendRecord record_;
  Recording recording_;
};

}  // namespace

std::unique_ptr<Contender> makeLiveContender(std::string name, BackendFactory makeBackend,
                                             int mostWorkers) {
  return std::make_unique<LiveContender>(std::move(name), std::move(makeBackend), mostWorkers);
}

std::unique_ptr<Contender> makeRecordedContender(std::string name, Recording recording) {
  return std::make_unique<RecordedContender>(std::move(name), std::move(recording));
}

}  // namespace nnconform
