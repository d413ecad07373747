#pragma once

#include <cstdlib>
#include <memory>
#include <optional>

#include "reference/numbers/statistical.h"
#include "reference/tolerance/allowed.h"

namespace nnconform::reference {

/// The exact value and the error model of each element of an operand.
class StatisticalTensor {
 public:
  /// Elements with no error.
  explicit StatisticalTensor(std::shared_ptr<const Tensor> tensor);
  /// Exact zeros, to be overwritten through `getElements`.
  explicit StatisticalTensor(const Descriptor& descriptor);
  /// The results of a node that was evaluated on intervals, which it keeps.
  StatisticalTensor(Allowed intervals, Mask requestedMask);

  /// Null if some element may have an error.
  const Tensor* getExactTensor() const { return exact_.get(); }
  /// Null unless the operand was evaluated on intervals.
  const Allowed* getIntervals() const { return intervals_ ? &*intervals_ : nullptr; }
  /// Empty if there is an exact tensor.
  std::span<Statistical> getElements() const { return {elements_.get(), exact_ ? 0 : size_}; }
  Statistical operator[](std::int64_t element) const;

  void dropIntervals() { intervals_.reset(); }
  /// Each requested element's limits, at `sigmas` standard deviations.
  Allowed convertToIntervals(double sigmas, Mask requestedMask) const;

 private:
  struct Free {
    void operator()(Statistical* elements) const { std::free(elements); }
  };

  Descriptor descriptor_;
  std::size_t size_ = descriptor_.elementCount();
  std::shared_ptr<const Tensor> exact_;
  std::optional<Allowed> intervals_;
  /// From `calloc`, so that the pages of elements that are not requested are never touched.
  std::unique_ptr<Statistical, Free> elements_;
};

}  // namespace nnconform::reference
