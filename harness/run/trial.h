#pragma once

#include <optional>
#include <string>

#include "harness/judge/judge.h"
#include "harness/run/claim.h"
#include "harness/run/recording.h"
#include "opset/backend.h"
#include "reports/report.h"
#include "testcases/case_file.h"

namespace nnconform {

/// What a run demands of a backend, besides right answers.
struct Terms {
  std::optional<Claim> claim;
  std::optional<DeviceKind> requiredDevice;
};

/// One case in memory, to be tried on any number of backends. This is where each status but the
/// judge's is decided.
class Trial {
 public:
  /// The profile must outlive the trial.
  Trial(const Profile& profile, const CaseEntry& entry);
  Trial(const Profile& profile, Case testCase);
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;

  /// A crash, a hang or an error of the backend is a result. Only `BackendUnavailable` and
  /// `Interrupted` are thrown.
  Result run(Backend& backend, const Terms& terms = {});

  /// If the last run traced a failure to one operator of the graph, that operator as a case.
  const Case* culprit() const { return culprit_; }

  /// Judges the outputs of a recording.
  Result replay(const Recording& recording, const Terms& terms = {});

 private:
  void describe();
  /// The result that needs no backend, if there is one.
  std::optional<Result> screen(const Terms& terms) const;
  Result conclude(Verdict verdict) const;

  Verdict checkRejection(Backend& backend) const;
  Verdict checkShapes(Backend& backend) const;
  Verdict checkLimits(const SupportLimits& limits, const Terms& terms) const;
  Verdict checkGraph(Backend& backend, const Terms& terms, std::vector<Device>& devices);
  /// The verdict on a backend that did not build a valid graph. `context` names the failed call.
  Verdict judgeBuildError(std::string_view context, const Error& error) const;
  Judge& judge();

  const Profile& profile_;
  Result blank_;
  std::optional<Case> case_;
  std::optional<Error> whyNoCase_;
  std::string invalidSource_;
  /// The specification allows the graph and WPT rejects it, so either outcome passes.
  bool isRejectedByWpt_ = false;
  bool fileExpectsError_ = false;
  std::optional<Judge> judge_;
  const Case* culprit_ = nullptr;
};

}  // namespace nnconform
