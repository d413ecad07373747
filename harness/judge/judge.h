#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "reference/profile.h"
#include "reports/verdict.h"
#include "testcases/case.h"

namespace nnconform {

/// Runs another graph on the backend that is being judged. It gives nothing if the backend cannot.
using Rerun =
    std::function<std::optional<std::vector<Tensor>>(const Graph&, std::span<const Tensor>)>;

/// Judges outputs of one case. It works out the reference's results when they are first needed,
/// and keeps them for the next backend.
class Judge {
 public:
  /// The case must have inputs. Both arguments must outlive the judge.
  Judge(const Profile& profile, const Case& testCase);
  ~Judge();

  /// `outputs` are in the order of the graph's. With `rerun`, a graph with sums of sums, or one
  /// that is inconclusive as a whole, is also judged operator by operator.
  Verdict judge(std::span<const Tensor> outputs, const Rerun& rerun = {});

  /// The same, but always against the reference, as the `recorded` backend needs.
  Verdict judgeRecorded(std::span<const Tensor> outputs);

  /// If the last verdict was a failure of one operator within the graph, that operator as a case.
  const std::optional<Case>& culprit() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

/// The tolerance that WPT's rules give a graph.
Tolerance wptTolerance(const Graph& graph);

}  // namespace nnconform
