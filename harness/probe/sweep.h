#pragma once

// Runs an element-wise operator of one input on every value of a float type.

#include <cstdint>
#include <iosfwd>
#include <string>
#include <vector>

#include "harness/run/server.h"
#include "harness/run/trial.h"
#include "opset/json.h"

namespace nnconform {

struct SweepPlan {
  BackendFactory makeBackend;
  const Profile& profile;
  std::vector<const Operator*> operators;
  DataType dataType = DataType::Float16;
  Json options = Json::object();  ///< As in a case file. It also holds `cast`'s data type.
  std::int64_t stride = 1;        ///< Takes only every so many bit patterns.
  Shard shard = {};
  int jobs = 1;
};

/// What an operator did on inputs of one sign and one range of magnitudes.
struct SweptRange {
  const Operator* op = nullptr;
  std::string range;  ///< Such as "-[1, 4)".
  double low = 0;
  double high = 0;
  std::int64_t inputs = 0;
  std::int64_t wrong = 0;
  double worstUlps = 0;
  double allowanceUsed = 0;
  /// Of its first part that did not pass, a failure if there is one.
  Result result = {};
};

/// Whether an operator works on each element of one float input alone.
bool canSweep(const Operator& op);

/// For each operator, the ranges that this shard has a part of. An interrupt ends it early.
std::vector<SweptRange> sweep(const SweepPlan& plan);

void writeSweepJson(std::ostream& out, const SweepPlan& plan,
                    const std::vector<SweptRange>& ranges);
/// An SVG of the ranges of one operator.
void writeSweepPlot(std::ostream& out, const SweepPlan& plan,
                    const std::vector<SweptRange>& ranges);
void writeSweepSummary(std::ostream& out, const std::vector<SweptRange>& ranges);

}  // namespace nnconform
