#pragma once

#include <functional>
#include <memory>

#include "harness/run/link.h"
#include "opset/backend.h"

namespace nnconform {

/// Seconds that a worker may take over one reply.
struct Timeouts {
  double start = 60;
  double compile = 60;
  double dispatch = 60;
};

/// A backend is not there, or has gone for good. No case is to blame.
class BackendUnavailable : public Error {
 public:
  explicit BackendUnavailable(const std::string& message)
      : Error(ErrorKind::NotSupportedError, message) {}
};

class Session;

/// A backend in a worker process.
///
/// Any call, also on its buffers and graphs, throws `BackendLost` if the worker crashes or hangs.
/// Those objects are then void, and the next call on the backend starts another worker.
class IsolatedBackend : public Backend {
 public:
  using Connect = std::function<std::unique_ptr<Link>()>;

  /// Starts the first worker, or throws `BackendUnavailable`.
  IsolatedBackend(Connect connect, Timeouts timeouts);

  const BackendInfo& info() const override { return info_; }
  std::map<std::string, Descriptor> validate(std::string_view graphJson) override;
  std::unique_ptr<Executable> compile(const Graph& graph) override;
  std::unique_ptr<Buffer> allocate(const Descriptor& descriptor) override;
  void finish() override;

  /// The end of the worker's standard error since the last call.
  std::string takeLog();

 private:
  void start();
  Session& liveSession();

  Connect connect_;
  Timeouts timeouts_;
  BackendInfo info_;
  std::shared_ptr<Session> session_;
};

}  // namespace nnconform
