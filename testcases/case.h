#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "opset/graph.h"

namespace nnconform {

/// A case file's own tolerance, in WPT's terms.
struct Tolerance {
  enum Metric : std::uint8_t { kUlp, kAbsolute };

  Metric metric = kUlp;
  double value = 0;
};

/// What a case file says about one output.
struct ExpectedOutput {
  Descriptor descriptor;
  std::optional<Tensor> values;
};

/// How the backend is driven to a case's results.
enum class Scenario : std::uint8_t {
  Plain,         ///< Write, dispatch and read.
  Order,         ///< Between writes and dispatches of other values, on the same tensors.
  Repeat,        ///< Dispatched and read several times, with the inputs written once.
  WriteCopies,   ///< The host's memory changes as soon as each write returns.
  FreshTensors,  ///< Inputs that are all zeros are never written.
  Destroy,       ///< The graph and its inputs are destroyed before the read.
  Chain,         ///< Each operator is a graph of its own, and nothing is read in between.
  Limits,        ///< Plain, and then each limit that the backend advertises is tried.
};
inline constexpr std::array<std::string_view, 8> kScenarioNames = {
    "plain", "order", "repeat", "writeCopies", "freshTensors", "destroy", "chain", "limits"};

/// A valid graph with its data in memory.
struct Case {
  std::string name;
  Graph graph;
  /// In the order of `graph.inputs`. Absent if the case has no data, and so is only built.
  std::optional<std::vector<Tensor>> inputs;
  /// In the order of `graph.outputs`, or empty.
  std::vector<ExpectedOutput> expected;
  std::optional<Tolerance> tolerance;
  Scenario scenario = Scenario::Plain;
  /// Set if `graph` is the expansion of operators that an author defined. It gives the outputs that
  /// the definitions mean, with each of those operators rounded once, or none if one cannot be
  /// settled.
  std::function<std::vector<Tensor>()> definedOutputs;
};

}  // namespace nnconform
