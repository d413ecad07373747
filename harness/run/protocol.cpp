#include "harness/run/protocol.h"

#include <algorithm>

#include "opset/graph_json.h"
#include "opset/require.h"
#include "reports/report_json.h"

namespace nnconform {

PackedGraph packGraph(const Graph& graph) {
  PackedGraph packed;
  std::size_t offset = 0;
  packed.json = writeGraph(graph, [&](OperandId id) {
    Json place;
    if (const auto& constant = graph.operands[id].constant) {
      const Bytes bytes = packed.payload.emplace_back(constant->bytes());
      appendMember(place, "offset", offset);
      appendMember(place, "bytes", bytes.size());
      offset += bytes.size();
    }
    return place;
  });
  return packed;
}

Graph unpackGraph(const Json& json, Bytes payload) {
  return readGraph(json, [&](const Json& member, const Descriptor& descriptor) {
    const std::int64_t offset = readInteger(requireMember(requireMember(member, "data"), "offset"),
                                            0, std::ssize(payload) - descriptor.byteLength());
    auto tensor = std::make_shared<Tensor>(descriptor);
    std::ranges::copy(payload.subspan(offset, descriptor.byteLength()), tensor->bytes().begin());
    return tensor;
  });
}

Json writeBackendInfo(const BackendInfo& info) {
  return {{"protocol", kProtocolVersion},
          {"name", info.name},
          {"version", info.version},
          {"engine", info.engine},
          {"devices", writeDevices(info.devices)},
          {"validates", info.validates},
          {"limits", writeLimits(info.limits)}};
}

BackendInfo readBackendInfo(const Json& json) {
  BackendInfo info{.validates = false};
  info.name = readMember(json, "name", asString);
  info.version = readMember(json, "version", asString);
  info.engine = info.name;
  readOptional(json, "engine", info.engine, asString);
  readOptional(json, "devices", info.devices, readDevices);
  readOptional(json, "validates", info.validates, asBool);
  readOptional(json, "limits", info.limits, readLimits);
  return info;
}

Json writeError(const Error& error) {
  return {{"kind", name(error.kind())}, {"message", error.what()}};
}

Error readError(const Json& json) {
  constexpr std::size_t kLongestMessage = 8192;  // Each result keeps its own.
  const std::string message = readMember(json, "message", asString).substr(0, kLongestMessage);
  const std::string& kind = readMember(json, "kind", asString);
  for (const ErrorKind known :
       {ErrorKind::TypeError, ErrorKind::InvalidStateError, ErrorKind::OperationError,
        ErrorKind::NotSupportedError, ErrorKind::UnknownError, ErrorKind::BadFile}) {
    if (name(known) == kind) return {known, message};
  }
  return Error(ErrorKind::UnknownError, message).within(kind);
}

}  // namespace nnconform
