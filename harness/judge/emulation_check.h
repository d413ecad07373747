#pragma once

// The statistical limits assume terms in a random order, and independent errors. Emulation finds
// the larger errors that conforming kernels make on data that is structured or correlated.

#include "harness/judge/deviation.h"
#include "reference/tolerance/emulation.h"

namespace nnconform::judging {

class EmulationCheck {
 public:
  /// Emulates the algorithms that the profile accepts, less the alternatives in `without`.
  explicit EmulationCheck(const ComparisonContext& context, reference::Alternatives without = {});

  /// Also emulates the effect of wider intermediates, which a statistical limit otherwise covers.
  void perturbResults();

  struct Result {
    std::vector<Deviation> explainedByRounding;
    std::vector<Deviation> reproducedByFlushing;
    /// Within the limit that flushing sets, but not close to an emulated value.
    std::vector<Deviation> boundedByFlushing;
    std::vector<Deviation> unexplained;
  };

  /// Finds which of the `suspects`, each past its limit, err no more than a conforming kernel may.
  Result explainErrors(std::span<const Deviation> suspects);

  /// Whether a conforming kernel explains the root mean square of the errors of `sample`, which
  /// may be `maxRms` times that of a perturbed evaluation.
  bool explainsRms(std::span<const Deviation> sample, double maxRms) const;

 private:
  const ComparisonContext& context_;
  std::vector<reference::EmulationConfig> configs_;
};

}  // namespace nnconform::judging
