#pragma once

// What the two ends of the worker protocol share. docs/protocol.md defines it.

#include <cstddef>
#include <span>
#include <vector>

#include "opset/backend.h"
#include "opset/json.h"

namespace nnconform {

inline constexpr int kProtocolVersion = 1;

using Bytes = std::span<const std::byte>;

inline std::string_view asText(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// A graph as JSON, in which each constant's "data" is an offset and a length in the payload.
struct PackedGraph {  // NOLINT(bugprone-exception-escape): it takes Json's destructor to throw.
  Json json;
  std::vector<Bytes> payload;  ///< Pieces to be joined. They refer to the graph's constants.
};

PackedGraph packGraph(const Graph& graph);
Graph unpackGraph(const Json& json, Bytes payload);

/// The reply to "hello".
Json writeBackendInfo(const BackendInfo& info);
BackendInfo readBackendInfo(const Json& json);

Json writeError(const Error& error);
Error readError(const Json& json);

}  // namespace nnconform
