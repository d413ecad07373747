#pragma once

// The record of a run, from which every format is made. docs/results.md describes it.

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "opset/backend.h"
#include "reports/verdict.h"

namespace nnconform {

/// What a case asks of a backend.
enum class Check : std::uint8_t { Values, Shapes, Rejection };
inline constexpr std::array<std::string_view, 3> kCheckNames = {"values", "shapes", "rejection"};

/// How a result stands to the baseline.
enum class Change : std::uint8_t {
  None,       ///< Nothing to remark on, or there is no baseline.
  Known,      ///< It fails as the baseline says.
  Flake,      ///< The baseline says that it comes and goes.
  Fixed,      ///< It passes, and failed in the baseline.
  New,        ///< It fails in a way that the baseline does not list.
  Regressed,  ///< It passed in the baseline, and now has any other status.
};
inline constexpr std::array<std::string_view, 6> kChangeNames = {"none",  "known", "known flake",
                                                                 "fixed", "new",   "regressed"};

constexpr std::string_view name(Change change) {
  return kChangeNames.at(static_cast<std::size_t>(change));
}

/// One case on one backend.
struct Result {
  std::string name;
  std::string file;
  std::string backend;
  Verdict verdict = {};
  std::vector<std::string> operators;
  std::string dataType;         ///< Of the data that the first operator works on.
  std::int64_t rank = 0;        ///< Of the same.
  std::int64_t index = 0;       ///< The case's place among those selected, in all shards.
  std::int64_t occurrence = 0;  ///< How many earlier cases of the file have the same name.
  Check check = Check::Values;
  Change change = Change::None;
  bool required = false;  ///< The specification demands these data types and ranks.
  bool claimed = true;
  bool flaky = false;
  double seconds = 0;
  std::vector<Device> devices;  ///< Where it really ran.
  std::string log;              ///< The end of the worker's standard error, for a failure.
  std::string rerun;            ///< A shell command, unless it passed.

  Status status() const { return verdict.status; }
};

struct BackendRecord {
  std::string name;
  std::string version;
  std::string engine;
  std::vector<Device> devices;
  std::string claim;  ///< The digest of its claim, if it has one.
};

/// A default backend that was left out.
struct Absence {
  std::string backend;
  std::string reason;
};

struct Versioned {
  std::string name;
  std::string version;

  friend bool operator==(const Versioned&, const Versioned&) = default;
};

struct Shard {
  std::int64_t index = 1;
  std::int64_t count = 1;

  bool holds(std::int64_t caseIndex) const { return caseIndex % count == index - 1; }
  friend bool operator==(Shard, Shard) = default;
};

struct Report {
  std::string program;  ///< The version of nnconform.
  Versioned suite;      ///< Its version is a digest of the selected cases.
  Versioned profile;
  std::string requiredDevice;
  std::int64_t cases = 0;  ///< How many were selected, in all shards.
  Shard shard;
  bool complete = true;
  double seconds = 0;
  std::vector<BackendRecord> backends;
  std::vector<Absence> absent;
  std::vector<Result> results;
  /// Passes of the baseline whose case or backend is gone.
  std::vector<Result> missing;
};

/// The engine that the reference reports.
inline constexpr std::string_view kReferenceEngine = "nnconform reference";

/// Which input of an operator gives a result its data type and rank: the first, unless that is a
/// condition.
inline std::size_t dataInput(const Operator& op) { return op.name == "where" ? 1 : 0; }

/// `fail`, `refused`, `crash` or `timeout`.
bool isFailure(Status status);

/// Whether a result makes the run fail.
bool isBlocking(const Result& result);

/// Whether the run earns exit status 0.
bool succeeded(const Report& report);

/// Orders the results by case, and then by backend.
void sortResults(Report& report);

/// Counts of results by status.
class Tally {
 public:
  void add(Status status) { ++counts_.at(static_cast<std::size_t>(status)); }

  std::int64_t operator[](Status status) const {
    return counts_.at(static_cast<std::size_t>(status));
  }
  std::int64_t failures() const;
  std::int64_t judged() const { return (*this)[Status::Pass] + failures(); }

 private:
  std::array<std::int64_t, kStatusNames.size()> counts_{};
};

}  // namespace nnconform
