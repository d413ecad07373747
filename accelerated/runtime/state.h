#pragma once

// What stands behind the handles of context.h. The callers' side of each object is guarded by its
// context's mutex. The device's side is touched only from the timeline, whose tasks may point to it
// because its release is queued after them.

#include <deque>
#include <exception>
#include <future>
#include <mutex>
#include <unordered_set>

#include "accelerated/runtime/context.h"
#include "accelerated/runtime/selected_backend.h"
#include "accelerated/runtime/timeline.h"

namespace nnconform::ml {

/// A result that is still to come. Whichever of `settle` and `cancel` is first decides it.
class Pending {
 public:
  explicit Pending(const void* subject) : subject_(subject) {}
  virtual ~Pending() = default;

  /// The device's side of the tensor that it reads, if any.
  const void* subject() const { return subject_; }
  virtual void cancel(const std::string& why) = 0;

 private:
  const void* subject_;
};

template <class Result>
class PendingResult final : public Pending {
 public:
  using Pending::Pending;

  std::future<Result> future() { return promise_.get_future(); }

  template <class Work>
  void settle(const Work& work) {
    if (isDecided_) return;
    try {
      if constexpr (std::is_void_v<Result>) {
        work();
        if (claim()) promise_.set_value();
      } else {
        Result result = work();
        if (claim()) promise_.set_value(std::move(result));
      }
    } catch (...) {
      if (claim()) promise_.set_exception(std::current_exception());
    }
  }

  void cancel(const std::string& why) override {
    const Error error(ErrorKind::InvalidStateError, why);
    if (claim()) promise_.set_exception(std::make_exception_ptr(error));
  }

 private:
  bool claim() { return !isDecided_.exchange(true); }

  std::promise<Result> promise_;
  std::atomic<bool> isDecided_ = false;
};

/// A graph or a tensor.
struct Resource {
  Resource(std::shared_ptr<ContextState> owner, std::shared_ptr<void> deviceSide);
  Resource(const Resource&) = delete;
  Resource& operator=(const Resource&) = delete;
  ~Resource();

  /// Queues the release of the device's side. The caller holds the mutex.
  void release();

  const std::shared_ptr<ContextState> context;
  std::shared_ptr<void> onDevice;  ///< Null once it is destroyed.
};

struct DeviceTensor {
  std::unique_ptr<Buffer> buffer;
  /// Why its contents are not what the program asked for.
  std::optional<Error> failure;
};

struct TensorState : Resource {
  using Resource::Resource;

  Descriptor descriptor;
  bool readable = false;
  bool writable = false;
  std::shared_ptr<const HostTensor> constant;
  std::uint64_t lastDispatch = 0;  ///< Shows a tensor that one dispatch is given twice.
};

struct DeviceGraph {
  std::unique_ptr<Executable> executable;
  /// The buffers of `compute`, made on its first call.
  std::vector<std::unique_ptr<Buffer>> ownBuffers;
  std::vector<Buffer*> arguments;
};

struct GraphState : Resource {
  using Resource::Resource;

  NamedDescriptors inputs;
  NamedDescriptors outputs;
  std::vector<Device> devices;
  std::vector<Substitution> substitutions;
};

struct ContextState {
  explicit ContextState(Selection chosen);
  ~ContextState();

  // The caller of each of these holds the mutex.

  void requireNotLost() const;

  /// Queues `work`. Destroying `subject`, or the context, cancels it.
  template <class Work>
  auto promise(Work work, const void* subject = nullptr) {
    auto result = std::make_shared<PendingResult<decltype(work())>>(subject);
    auto future = result->future();
    while (!pending.empty() && pending.front().expired()) pending.pop_front();
    pending.push_back(result);
    timeline.post([result = std::move(result), work = std::move(work)] { result->settle(work); });
    return future;
  }

  /// Cancels the pending results of `subject`, or all if it is null.
  void cancel(const void* subject, const std::string& why);

  const Selection selection;
  std::mutex mutex;
  std::shared_ptr<SelectedBackend> backend;  ///< Null once the context is lost.
  std::unordered_set<Resource*> resources;
  std::deque<std::weak_ptr<Pending>> pending;
  std::uint64_t dispatchCount = 0;
  std::promise<std::string> loss;
  const std::shared_future<std::string> lost = loss.get_future();
  Timeline timeline;
};

// The device's side of an object that a call on `context` may use. The caller holds its mutex.
DeviceTensor* usableTensor(const TensorState& tensor, const ContextState& context);
DeviceGraph* usableGraph(const GraphState& graph, const ContextState& context);

void requireByteLength(const Descriptor& descriptor, std::span<const std::byte> bytes);
std::shared_ptr<const HostTensor> copyToHostTensor(const Descriptor& descriptor,
                                                   std::span<const std::byte> bytes);

}  // namespace nnconform::ml
