#pragma once

#include <chrono>
#include <cstdint>
#include <exception>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "harness/run/server.h"
#include "harness/run/trial.h"
#include "testcases/generator.h"

namespace nnconform {

struct FuzzPlan {
  BackendFactory makeBackend;
  const Profile& profile;
  std::uint64_t seed = 1;
  /// It stops at whichever of these comes first.
  std::optional<std::int64_t> count;
  std::optional<std::chrono::duration<double>> time;
  int maxOperators = 8;
  std::int64_t maxElements = 1024;
  std::vector<const Operator*> operators;  ///< Empty for all.
  DataTypeSet dataTypes = GeneratorSettings{}.dataTypes;
  std::vector<DataStyle> styles;                 ///< Empty for all.
  std::chrono::duration<double> shrinkTime{10};  ///< For each cause.
  int jobs = 1;
};

/// The failures that come down to the same operators and status, and the same error or, if there
/// is none, the same data type.
struct Cause {
  std::string name;  ///< Such as "fail: cast+cast float16".
  std::int64_t count = 0;
  std::int64_t firstGraph = 0;  ///< The number of the graph that `example` was shrunk from.
  Case example;
  Result result;  ///< Of the example.
};

struct FuzzReport {
  std::int64_t graphs = 0;
  Tally tally;
  std::vector<Cause> causes;  ///< The commonest first.
  std::exception_ptr stop;    ///< What cut the search short, such as a backend that went away.
};

/// Graph number `index` of a plan. It depends on nothing else but the backend's limits.
Case fuzzedGraph(const FuzzPlan& plan, const SupportLimits& limits, std::int64_t index);

/// After an interrupt or an error, the report has what was found until then. An error before any
/// graph was tried is thrown.
FuzzReport fuzz(const FuzzPlan& plan);

void writeFuzzJson(std::ostream& out, const FuzzPlan& plan, const FuzzReport& report);
void writeFuzzSummary(std::ostream& out, const FuzzReport& report);

}  // namespace nnconform
