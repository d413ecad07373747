#pragma once

#include <mutex>
#include <stdexcept>

#include "reference/definitions/all.h"
#include "reference/numbers/ball.h"
#include "reference/rounding/narrow.h"

namespace nnconform::reference {

/// The bounds of a result, as doubles that round to every data type as they do.
template <class T>
std::pair<double, double> boundsOf(const T& x) {
  return {x.low(), x.high()};
}

/// A ball also knows the special values, and the sign of what has underflowed.
template <class Real>
std::pair<double, double> boundsOf(const Ball<Real>& x) {
  const double low = Precision<Real>::toDouble(x.low());
  const double high = Precision<Real>::toDouble(x.high());
  if ((low > 0 && high < kInfinity) || (high < 0 && low > -kInfinity)) return {low, high};
  const double kind = x.kind();
  if (x.isNaN() || std::isinf(kind)) return {kind, kind};
  if (!x.isKnown()) return {-kInfinity, kInfinity};
  return {x.signKnown && kind > 0 ? greaterOf(low, 0.0) : low,
          x.signKnown && kind < 0 ? lesserOf(high, -0.0) : high};
}

/// Rounds both bounds of each result. Where they agree, that is the correctly rounded value.
template <class T>
class BoundsPass final : public TensorPass<T> {
 public:
  BoundsPass(const Site& site, const NodeTensors& nodeTensors, bool bulk = true)
      : TensorPass<T>(site, nodeTensors), bulk_(bulk) {}

  /// Gives the elements whose bounds disagree. They hold the even one of the two.
  Ints run() {
    if (!evaluateDefinition(*this)) throw std::logic_error("an operator has no definition");
    return std::move(undecided_);
  }

  bool allowsBulk() const override { return bulk_; }

  void store(std::size_t output, Run run, const T* results) override {
    Tensor& tensor = *this->tensors.outputs[output];
    withElementType(tensor.dataType(), [&]<class E>(E) {
      E* const elements = tensor.elements<E>().data();
      if constexpr (Vectorizes<T> && std::is_same_v<E, float>) {
        if (this->wanted.empty() && run.stride == 1 &&
            storeAll(results, run.count, elements + run.offset)) {
          return;
        }
      }
      const Narrow<E> narrow(tensor.dataType());
      std::unique_lock lock(mutex_, std::defer_lock);
      for (std::int64_t i = 0; i < run.count; ++i) {
        if (!this->wants(run[i])) continue;
        const auto [low, high] = boundsOf(results[i]);
        const E first = elements[run[i]] = narrow(low);
        const E last = narrow(high);
        if (sameBits(first, last) && (low <= high || kKnowsNaN)) continue;
        elements[run[i]] = narrow((widen<double>(first) + widen<double>(last)) / 2);
        if (!lock) lock.lock();  // Once for the run, since special values come in crowds.
        undecided_.push_back(run[i]);
      }
    });
  }

 private:
  /// In the other types, a NaN says only that the bounds are lost.
  static constexpr bool kKnowsNaN = requires(T x) { x.isNaN(); };

  /// The common case, as a loop that vectorizes. Gives whether every result is settled.
  NNCONFORM_WIDE_LOOP static bool storeAll(const T* results, std::int64_t count, float* elements) {
    std::uint32_t doubts = 0;
    for (std::int64_t i = 0; i < count; ++i) {
      const auto low = static_cast<float>(results[i].low());
      const auto high = static_cast<float>(results[i].high());
      doubts |= (bitsOf(low) ^ bitsOf(high)) | (low == high ? 0U : 1U);
      elements[i] = low;
    }
    return doubts == 0;
  }

  bool bulk_;
  std::mutex mutex_;
  Ints undecided_;
};

}  // namespace nnconform::reference
