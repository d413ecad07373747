#include "reference/tolerance/statistical_tensor.h"

#include "reference/loops/tensor_pass.h"

namespace nnconform::reference {

StatisticalTensor::StatisticalTensor(std::shared_ptr<const Tensor> tensor)
    : descriptor_(tensor->descriptor()), exact_(std::move(tensor)) {}

StatisticalTensor::StatisticalTensor(const Descriptor& descriptor)
    : descriptor_(descriptor),
      elements_(static_cast<Statistical*>(std::calloc(size_, sizeof(Statistical)))) {
  if (!elements_) throw std::bad_alloc();
}

StatisticalTensor::StatisticalTensor(Allowed intervals, Mask requestedMask)
    : StatisticalTensor(intervals.descriptor()) {
  if (intervals.isCertain()) {
    exact_ = std::make_shared<Tensor>(*intervals.canonical());
    return;
  }
  for (std::size_t i = 0; i < size_; ++i) {
    if (!requestedMask.empty() && requestedMask[i] == 0) continue;
    const Range range = intervals.rounded(static_cast<std::int64_t>(i));
    // A mask of -Infinity stays exact.
    const bool isInfinity = !range.hasFinite() && !range.nan && range.above != range.below;
    const double special = isInfinity ? (range.above ? kInfinity : -kInfinity) : kNaN;
    getElements()[i] =
        range.hasSpecial() || !range.hasFinite()
            ? Statistical(special)
            : Statistical((range.low + range.high) / 2, 0, (range.high - range.low) / 2,
                          std::max(range.magnitude, range.nearest()));
  }
  intervals_ = std::move(intervals);
}

Statistical StatisticalTensor::operator[](std::int64_t element) const {
  return exact_ ? valueAt(*exact_, element) : elements_.get()[element];
}

Allowed StatisticalTensor::convertToIntervals(double sigmas, Mask requestedMask) const {
  if (exact_) return Allowed(exact_);
  Allowed intervals(descriptor_, requestedMask);
  for (std::int64_t i = 0; std::cmp_less(i, size_); ++i) {
    if (!requestedMask.empty() && requestedMask[i] == 0) continue;
    const Statistical x = (*this)[i];
    const double radius = x.getRadius(sigmas);
    const Range finite = Range::between(x.value - radius, x.value + radius, x.magnitude);
    intervals.allow(i, std::isinf(x.value) ? Range(x.value) : finite);
  }
  return intervals;
}

}  // namespace nnconform::reference
