#include "harness/run/server.h"

#include <iostream>
#include <map>

#include <unistd.h>

#include "harness/run/memory.h"
#include "harness/run/protocol.h"
#include "opset/graph_json.h"
#include "opset/require.h"
#include "reports/report_json.h"

namespace nnconform {
namespace {

std::int64_t readCount(const Json& json) { return readInteger(json, 0, INT64_MAX); }

class Server {
 public:
  explicit Server(const BackendFactory& makeBackend) : makeBackend_(makeBackend) {}

  /// Gives the members of the reply, and replaces `payload` with the reply's.
  Json answer(const Json& request, std::vector<std::byte>& payload) {
    const std::string& call = readMember(request, "call", asString);
    const std::vector<std::byte> given = std::exchange(payload, {});
    if (call == "hello") return hello(request);
    require(backend_ != nullptr, "the first call must be hello");
    if (call == "validate") return validate(request);
    if (call == "finish") {
      backend_->finish();
      return {};
    }
    const std::int64_t handle = readMember(request, "handle", readCount);
    if (call == "compile") return compile(handle, request, given);
    if (call == "allocate") {
      Descriptor descriptor = readMember(request, "descriptor", readDescriptor);
      std::unique_ptr<Buffer> buffer = backend_->allocate(descriptor);
      buffers_[handle] = {std::move(buffer), std::move(descriptor)};
    } else if (call == "write") {
      const HeldBuffer& held = find(buffers_, handle);
      require(std::ssize(given) == held.descriptor.byteLength(), "{} bytes are not a {}",
              given.size(), toString(held.descriptor));
      held.buffer->write(given);
    } else if (call == "dispatch") {
      const HeldGraph& held = find(graphs_, handle);
      held.executable->dispatch(bind(held.inputs, requireMember(request, "inputs")),
                                bind(held.outputs, requireMember(request, "outputs")));
    } else if (call == "read") {
      const HeldBuffer& held = find(buffers_, handle);
      std::vector<std::byte> bytes(held.descriptor.byteLength());
      held.buffer->read(bytes);
      payload = std::move(bytes);
    } else {
      require(call == "release", "there is no call {}", excerpt(call));
      graphs_.erase(handle);
      buffers_.erase(handle);
    }
    return {};
  }

 private:
  struct HeldBuffer {
    std::unique_ptr<Buffer> buffer;
    Descriptor descriptor;
  };
  struct Slot {
    std::size_t position;
    Descriptor descriptor;
  };
  using Slots = std::map<std::string, Slot>;
  struct HeldGraph {
    std::unique_ptr<Executable> executable;
    Slots inputs;
    Slots outputs;
  };

  template <class Held>
  static const Held& find(const std::map<std::int64_t, Held>& objects, std::int64_t handle) {
    const auto found = objects.find(handle);
    require(found != objects.end(), "there is no handle {}", handle);
    return found->second;
  }

  Json hello(const Json& request) {
    const Json& version = requireMember(request, "protocol");
    require(version == kProtocolVersion, "this worker speaks protocol {}, and not {}",
            kProtocolVersion, excerpt(version));
    if (backend_ == nullptr) backend_ = makeBackend_();
    return writeBackendInfo(backend_->info());
  }

  Json validate(const Json& request) {
    Json outputs = Json::object();
    for (const auto& output : backend_->validate(jsonLine(requireMember(request, "graph")))) {
      appendMember(outputs, output.first, writeDescriptor(output.second));
    }
    return {{"outputs", std::move(outputs)}};
  }

  Json compile(std::int64_t handle, const Json& request, Bytes constants) {
    const Graph graph = unpackGraph(requireMember(request, "graph"), constants);
    const auto slotsOf = [&](const std::vector<Port>& ports) {
      Slots slots;
      for (const Port& port : ports) {
        slots.emplace(port.name, Slot{slots.size(), graph.descriptor(port.operand)});
      }
      return slots;
    };
    HeldGraph held{backend_->compile(graph), slotsOf(graph.inputs), slotsOf(graph.outputs)};
    Json reply;
    appendMember(reply, "devices", writeDevices(held.executable->devices()));
    graphs_[handle] = std::move(held);
    return reply;
  }

  std::vector<Buffer*> bind(const Slots& slots, const Json& handles) const {
    require(asObject(handles).size() == slots.size(), "there are {} buffers for {} tensors",
            handles.size(), slots.size());
    std::vector<Buffer*> buffers(slots.size());
    for (const auto& [name, handle] : asObject(handles)) {
      const HeldBuffer& held = find(buffers_, readCount(handle));
      const auto slot = slots.find(name);
      if (slot == slots.end() || slot->second.descriptor != held.descriptor) {
        fail(ErrorKind::TypeError, "the graph has no {} named {}", toString(held.descriptor),
             excerpt(name));
      }
      buffers[slot->second.position] = held.buffer.get();
    }
    return buffers;
  }

  const BackendFactory& makeBackend_;
  std::unique_ptr<Backend> backend_;
  std::map<std::int64_t, HeldBuffer> buffers_;
  std::map<std::int64_t, HeldGraph> graphs_;
};

}  // namespace

void serve(const BackendFactory& makeBackend, std::istream& requests, std::FILE* replies) {
  Server server(makeBackend);
  const auto readSize = [most = usableMemory()](const Json& json) {
    return readInteger(json, 0, most);
  };
  for (std::string line; std::getline(requests, line);) {
    const Json request = parseJson(line);
    std::int64_t size = 0;
    readOptional(request, "bytes", size, readSize);
    std::vector<std::byte> payload(size);
    if (!requests.read(reinterpret_cast<char*>(payload.data()), size)) break;

    Json reply;
    try {
      reply = server.answer(request, payload);
    } catch (const Error& error) {
      payload.clear();
      appendMember(reply, "error", writeError(error));
    }
    appendMember(reply, "id", readMember(request, "id", readCount));
    if (!payload.empty()) appendMember(reply, "bytes", payload.size());
    fmt::print(replies, "{}\n", jsonLine(reply));
    if (!payload.empty()) std::fwrite(payload.data(), 1, payload.size(), replies);
    // Replies to a run of requests go out together.
    if (requests.rdbuf()->in_avail() <= 0) std::fflush(replies);
  }
}

void serveStandardStreams(const BackendFactory& makeBackend) {
  std::ios::sync_with_stdio(false);
  std::FILE* const replies = fdopen(dup(STDOUT_FILENO), "w");
  dup2(STDERR_FILENO, STDOUT_FILENO);
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  serve(makeBackend, std::cin, replies);
  std::fclose(replies);
}

}  // namespace nnconform
