#include <cstdio>
#include <sstream>

#include "harness/run/isolated_backend.h"
#include "harness/run/server.h"
#include "opset/graph_json.h"
#include "reports/report_json.h"
#include "testcases/generator.h"
#include "tools/fuzzer/readers.h"

namespace nnconform::fuzzer {
namespace {

constexpr std::int64_t kMostPayload = 1 << 12;

std::string lineOf(const Json& message) {
  return message.is_string() ? asString(message) : jsonLine(message);
}

/// Plays back replies. One that has no id gets that of its request.
class ScriptedLink : public Link {
 public:
  explicit ScriptedLink(const Json::array_t& replies) : replies_(replies) {}

  /// A session only sets its deadlines and ends it, which it can do any number of times.
  WorkerProcess& process() override {
    static WorkerProcess idle({{"true"}}, INT64_MAX);
    return idle;
  }

  void send(const std::string& /*header*/, std::span<const Bytes> /*payload*/) override {}
  void receivePayload(std::span<std::byte> /*bytes*/) override {}

  std::string receive() override {
    Json reply = received_ < replies_.size() ? replies_[received_] : Json::object();
    ++received_;
    if (reply.is_object()) reply.emplace("id", received_);
    return lineOf(reply);
  }

 private:
  const Json::array_t& replies_;
  std::size_t received_ = 0;
};

/// Computes nothing, and checks that the server keeps the promises of the `Backend` interface.
class WaryBackend : public Backend {
 public:
  const BackendInfo& info() const override { return info_; }

  std::unique_ptr<Executable> compile(const Graph& graph) override {
    return std::make_unique<WaryGraph>(graph);
  }

  std::unique_ptr<Buffer> allocate(const Descriptor& descriptor) override {
    if (descriptor.byteLength() > kMostPayload) throw Error(ErrorKind::UnknownError, "no memory");
    return std::make_unique<WaryBuffer>(descriptor);
  }

 private:
  static void check(bool isKept) {
    if (!isKept) throw std::logic_error("the server has broken a promise");
  }

  struct WaryBuffer : Buffer {
    explicit WaryBuffer(Descriptor given) : descriptor(std::move(given)) {}

    void write(Bytes bytes) override { check(std::ssize(bytes) == descriptor.byteLength()); }
    void read(std::span<std::byte> bytes) override { write(bytes); }

    Descriptor descriptor;
  };

  struct WaryGraph : Executable {
    explicit WaryGraph(Graph given) : graph(std::move(given)) {}

    void dispatch(std::span<Buffer* const> inputs, std::span<Buffer* const> outputs) override {
      const auto fits = [&](Buffer* buffer, const Port& port) {
        return dynamic_cast<WaryBuffer&>(*buffer).descriptor == graph.descriptor(port.operand);
      };
      check(std::ranges::equal(inputs, graph.inputs, fits) &&
            std::ranges::equal(outputs, graph.outputs, fits));
    }
    std::vector<Device> devices() const override { return {}; }

    Graph graph;
  };

  BackendInfo info_ = {.limits = {}};
};

}  // namespace

void readAsReplies(std::string_view bytes) {
  static const Case kCase =
      generateCase(findOperator("relu"), 1,
                   {.maxElements = 1, .dataTypes = {DataType::Float32}, .constantShare = 0});
  const Json replies = parseJson(bytes);
  IsolatedBackend backend([&] { return std::make_unique<ScriptedLink>(asList(replies)); }, {});
  whyUnsupported(backend.info().limits, kCase.graph);
  jsonLine(writeBackendInfo(backend.info()));
  for (const auto& output : backend.validate("{}")) toString(output.second);
  compute(backend, kCase.graph, *kCase.inputs);
  backend.finish();
}

void readAsRequests(std::string_view bytes) {
  static std::FILE* const kNowhere = std::fopen("/dev/null", "w");
  const Json requests = parseJson(bytes);
  std::stringstream stream;
  for (const Json& request : asList(requests)) {
    const Json* const size = request.is_object() ? findMember(request, "bytes") : nullptr;
    const Number count = size != nullptr ? readNumber(*size) : 0;
    // The server is right to allocate what may fit in memory, and the fuzzer would object.
    if (count > kMostPayload && count < 0x1p50) return;
    stream << lineOf(request) << '\n';
    if (count > 0 && count <= kMostPayload)
      stream << std::string(static_cast<std::size_t>(count), '\0');
  }
  serve([] { return std::make_unique<WaryBackend>(); }, stream, kNowhere);
}

}  // namespace nnconform::fuzzer
