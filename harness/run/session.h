#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "harness/run/link.h"

namespace nnconform {

/// A part of a worker's job, and the time allowed for each reply in it.
struct Phase {
  std::string_view name;
  double seconds = 0;
};

/// The requests and replies of one worker, from its start until it is lost.
///
/// Requests go out without waiting for earlier replies, so that a slow link's delay is paid three
/// times a case and not once a call. A request's error is thrown when its reply is collected.
class Session {
 public:
  explicit Session(std::unique_ptr<Link> link) : link_(std::move(link)) {}

  bool isLost() const { return link_ == nullptr; }
  std::int64_t newHandle() { return ++lastHandle_; }

  /// Queues a request. `members` is JSON text with no braces, such as `"call":"finish"`.
  void post(Phase phase, std::string_view members, std::span<const Bytes> payload = {});

  /// Sends a request and waits for every reply. The last one must carry exactly `result`.
  Json call(Phase phase, std::string_view members, std::span<const Bytes> payload = {},
            std::span<std::byte> result = {});

  /// Gives `read(reply)`. If that finds the reply malformed, the worker is lost.
  template <class Read>
  std::invoke_result_t<Read, const Json&> interpret(const Json& reply, const Read& read) {
    try {
      return read(reply);
    } catch (const Error& error) {
      reject(error.what());
    }
  }

  /// The request is sent before the next one, so that a destructor may call this.
  void release(std::int64_t handle) { released_.push_back(handle); }

  std::string takeLog() { return isLost() ? "" : link_->process().takeLog(); }

 private:
  struct Pending {
    std::int64_t id;
    Phase phase;
    bool mayFail;
  };

  void send(Pending request, std::string_view members, std::span<const Bytes> payload);
  Json collect(std::span<std::byte> result);
  Json receive(const Pending& request, std::span<std::byte> result);
  [[noreturn]] void reject(std::string_view problem);
  /// Runs an exchange with the worker, and drops the link if it throws.
  template <class Exchange>
  auto guard(const Exchange& exchange);

  std::unique_ptr<Link> link_;
  std::int64_t lastId_ = 0;
  std::int64_t lastHandle_ = 0;
  std::deque<Pending> pending_;
  std::vector<std::int64_t> released_;
  std::optional<Error> firstError_;
};

}  // namespace nnconform
