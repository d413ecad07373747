#include "harness/run/isolated_backend.h"

#include "harness/run/session.h"
#include "opset/graph_json.h"
#include "opset/require.h"
#include "reports/report_json.h"

namespace nnconform {
namespace {

/// A device may need a moment after a crash, but one that is gone must not stall the run.
constexpr int kRestartAttempts = 3;

/// Something that a worker holds for us.
class RemoteObject {
 public:
  RemoteObject(std::shared_ptr<Session> session, std::int64_t handle, Timeouts timeouts)
      : session_(std::move(session)), handle_(handle), phase_{"dispatch", timeouts.dispatch} {}
  RemoteObject(const RemoteObject&) = delete;
  RemoteObject& operator=(const RemoteObject&) = delete;
  ~RemoteObject() { session_->release(handle_); }

  std::int64_t handle() const { return handle_; }

  void post(std::string_view call, std::string_view members, std::span<const Bytes> payload = {}) {
    session_->post(phase_, fmt::format(R"("call":"{}","handle":{}{})", call, handle_, members),
                   payload);
  }

  void fetch(std::span<std::byte> bytes) {
    session_->call(phase_, fmt::format(R"("call":"read","handle":{})", handle_), {}, bytes);
  }

 private:
  std::shared_ptr<Session> session_;
  std::int64_t handle_;
  Phase phase_;
};

class RemoteBuffer : public Buffer, public RemoteObject {
 public:
  using RemoteObject::RemoteObject;

  void write(Bytes bytes) override { post("write", "", {&bytes, 1}); }
  void read(std::span<std::byte> bytes) override { fetch(bytes); }
};

class RemoteGraph : public Executable, public RemoteObject {
 public:
  RemoteGraph(std::shared_ptr<Session> session, std::int64_t handle, Timeouts timeouts,
              const Graph& graph, std::vector<Device> devices)
      : RemoteObject(std::move(session), handle, timeouts),
        inputs_(graph.inputs),
        outputs_(graph.outputs),
        devices_(std::move(devices)) {}

  void dispatch(std::span<Buffer* const> inputs, std::span<Buffer* const> outputs) override {
    post("dispatch", fmt::format(R"(,"inputs":{},"outputs":{})", bind(inputs_, inputs),
                                 bind(outputs_, outputs)));
  }

  std::vector<Device> devices() const override { return devices_; }

 private:
  static std::string bind(const std::vector<Port>& ports, std::span<Buffer* const> buffers) {
    require(ports.size() == buffers.size(), "there are {} buffers for {} tensors", buffers.size(),
            ports.size());
    Json handles = Json::object();
    for (std::size_t i = 0; i < ports.size(); ++i) {
      appendMember(handles, ports[i].name, dynamic_cast<RemoteBuffer&>(*buffers[i]).handle());
    }
    return jsonLine(handles);
  }

  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  std::vector<Device> devices_;
};

}  // namespace

IsolatedBackend::IsolatedBackend(Connect connect, Timeouts timeouts)
    : connect_(std::move(connect)), timeouts_(timeouts) {
  start();
}

void IsolatedBackend::start() {
  std::shared_ptr<Session> session;
  const auto unavailable = [](const Error& error, const std::string& log) {
    return BackendUnavailable(error.what() + (log.empty() ? "" : "; it wrote:\n" + log));
  };
  try {
    session = std::make_shared<Session>(connect_());
    const Json reply =
        session->call({"start-up", timeouts_.start},
                      fmt::format(R"("call":"hello","protocol":{})", kProtocolVersion));
    session->interpret(reply, [&](const Json& hello) {
      const Json& version = requireMember(hello, "protocol");
      require(version == kProtocolVersion, "it speaks protocol {}, and this nnconform speaks {}",
              excerpt(version), kProtocolVersion);
      if (session_ == nullptr) info_ = readBackendInfo(hello);
    });
    session_ = std::move(session);
  } catch (const BackendLost& lost) {
    throw unavailable(lost, lost.log());
  } catch (const Error& error) {
    throw unavailable(error, session != nullptr ? session->takeLog() : "");
  }
}

Session& IsolatedBackend::liveSession() {
  for (int attempt = 1; session_->isLost(); ++attempt) {
    try {
      start();
    } catch (const BackendUnavailable& error) {
      if (attempt < kRestartAttempts) continue;
      throw BackendUnavailable(
          fmt::format("{} does not start again: {}", info_.name, error.what()));
    }
  }
  return *session_;
}

std::map<std::string, Descriptor> IsolatedBackend::validate(std::string_view graphJson) {
  Session& session = liveSession();
  const Json reply =
      session.call({"validation", timeouts_.compile},
                   fmt::format(R"("call":"validate","graph":{})", jsonLine(parseJson(graphJson))));
  // These are the worker's claims, so they are not held to our own bounds on a descriptor.
  const auto readOutput = [](const Json& json) {
    Descriptor descriptor{parseDataType(readMember(json, "dataType", asString)), {}};
    for (const Json& size : readMember(json, "shape", asList)) {
      descriptor.shape.push_back(readInteger(size, INT64_MIN, INT64_MAX));
    }
    return descriptor;
  };
  return session.interpret(reply, [&](const Json& json) {
    std::map<std::string, Descriptor> outputs;
    for (const auto& member : readMember(json, "outputs", asObject)) {
      outputs[member.first] = readOutput(member.second);
    }
    return outputs;
  });
}

std::unique_ptr<Executable> IsolatedBackend::compile(const Graph& graph) {
  Session& session = liveSession();
  const std::int64_t handle = session.newHandle();
  const PackedGraph packed = packGraph(graph);
  const Json reply = session.call(
      {"compilation", timeouts_.compile},
      fmt::format(R"("call":"compile","handle":{},"graph":{})", handle, jsonLine(packed.json)),
      packed.payload);
  // With one device there is no other place for a graph to run.
  std::vector<Device> devices = info_.devices.size() == 1 ? info_.devices : std::vector<Device>();
  session.interpret(reply,
                    [&](const Json& json) { readOptional(json, "devices", devices, readDevices); });
  return std::make_unique<RemoteGraph>(session_, handle, timeouts_, graph, std::move(devices));
}

std::unique_ptr<Buffer> IsolatedBackend::allocate(const Descriptor& descriptor) {
  const std::int64_t handle = liveSession().newHandle();
  auto buffer = std::make_unique<RemoteBuffer>(session_, handle, timeouts_);
  buffer->post("allocate",
               fmt::format(R"(,"descriptor":{{"shape":[{}],"dataType":"{}"}})",
                           fmt::join(descriptor.shape, ","), name(descriptor.dataType)));
  return buffer;
}

void IsolatedBackend::finish() {
  if (!session_->isLost()) session_->call({"clean-up", timeouts_.dispatch}, R"("call":"finish")");
}

std::string IsolatedBackend::takeLog() { return session_->takeLog(); }

}  // namespace nnconform
