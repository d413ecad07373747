#pragma once

#include "reference/tolerance/allowed.h"
#include "reference/tolerance/tallied_dots.h"

namespace nnconform::reference {

/// Works out what a profile allows one node's outputs, from what its inputs may hold. Each result
/// that is stored widens the element's range.
class RangePass final : public Pass<Range> {
 public:
  RangePass(const Site& site, const Profile& usedProfile, const Rule& usedRule,
            const Arithmetic& usedArithmetic)
      : Pass(site), profile(usedProfile), rule(usedRule), arithmetic(usedArithmetic) {}

  void load(std::size_t input, Run run, Range* elements) const override;
  void gather(std::size_t input, std::span<const std::int64_t> offsets,
              Range* elements) const override;
  void store(std::size_t output, Run run, const Range* results) override;
  Range option(Number value) const override;
  void divide(std::int64_t count, std::int64_t cost, const Task& task) const override;

  /// One element of an input, as `load` gives it.
  Range at(std::size_t input, std::int64_t element) const;
  /// The same pass, but with results that count only where they are finite: another form of the
  /// definition is not excused its overflows and NaNs.
  RangePass form() const;

  const Profile& profile;
  const Rule& rule;
  Arithmetic arithmetic;
  std::vector<const Allowed*> inputs;
  std::vector<Allowed*> outputs;
  /// If set, it changes each element of an input as it is loaded.
  std::function<Range(std::size_t input, const Range&)> onLoad;
  /// If set, it changes each result before it is stored.
  std::function<Range(std::int64_t element, const Range&)> onStore;

 private:
  Range finish(const Range& result, const Budget& budget) const;
};

/// Stores the ranges of the node's definition.
void allowDefinition(RangePass& pass);

}  // namespace nnconform::reference
