#pragma once

#include <optional>

#include "reference/numbers/hardware_precision.h"

namespace nnconform::reference {

/// An exact double, and a small rest that has a precision of its own. Arithmetic keeps about twice
/// a double's bits, and a nudge of any size survives beside a large head. That settles a saturated
/// gate or the gelu of a subnormal, which lie far nearer to a tie than 128 bits can tell.
class Split {
 public:
  using Stored = double;
  using Rest = Ball<long double>;

  Split() = default;
  // NOLINTNEXTLINE(google-explicit-constructor): for literals.
  Split(double exact) : head_(exact) {
    if (!std::isfinite(exact)) *this = Split(-0.0, exact);
  }
  explicit Split(const Rest& whole) : Split(-0.0, whole) {
    if (!isHead(whole.value) || !whole.isKnown()) return;
    const auto head = static_cast<double>(whole.value);
    *this = Split(head, {whole.value - head, whole.radius});
  }

  /// Bounds that round to every data type as the true bounds do.
  double low() const { return rest_ ? roundedSum(rest_->low()) : head_; }
  double high() const { return rest_ ? roundedSum(rest_->high()) : head_; }

  friend Split operator-(const Split& a) {
    return a.rest_ ? Split(-a.head_, -*a.rest_) : Split(-a.head_);
  }
  friend Split operator+(const Split& a, const Split& b) {
    const double sum = a.head_ + b.head_;
    const double residual = sumResidual(a.head_, b.head_, sum);
    if (!a.rest_ && !b.rest_) return residual == 0 ? Split(sum) : Split(sum, residual);
    const Rest rest = a.rest_ && b.rest_ ? *a.rest_ + *b.rest_ : (a.rest_ ? *a.rest_ : *b.rest_);
    return {sum, residual == 0 ? rest : rest + residual};
  }
  friend Split operator-(const Split& a, const Split& b) { return a + -b; }

  friend Split operator*(const Split& a, const Split& b) {
    const double product = a.head_ * b.head_;
    const bool plain = !a.rest_ && !b.rest_;
    if (plain && (a.head_ == 0 || b.head_ == 0)) return product;
    if (!isHead(product)) return Split(a.whole() * b.whole());
    if (plain && areShort(a.head_, b.head_)) return product;
    return {product,
            std::fma(a.head_, b.head_, -product) + a.rest() * b.whole() + b.rest() * a.head_};
  }
  friend Split operator/(const Split& a, const Split& b) {
    const double quotient = a.head_ / b.head_;
    if (!isHead(quotient) || !isHead(a.head_)) return Split(a.whole() / b.whole());
    const Rest remainder = std::fma(-quotient, b.head_, a.head_) + a.rest() - b.rest() * quotient;
    return {quotient, remainder / b.whole()};
  }

  friend Truth operator<(const Split& a, const Split& b) { return a.whole() < b.whole(); }
  friend Truth operator<=(const Split& a, const Split& b) { return a.whole() <= b.whole(); }
  friend Truth equals(const Split& a, const Split& b) { return equals(a.whole(), b.whole()); }
  friend Split select(Truth condition, const Split& a, const Split& b) {
    if (condition.mayHold && condition.mayFail) return Split(Rest::unknown());
    return condition.mayHold ? a : b;
  }
  friend Split max(const Split& a, const Split& b) {
    if (!(a < b).mayFail) return b;
    return (b < a).mayFail ? Split(max(a.whole(), b.whole())) : a;
  }
  friend Split min(const Split& a, const Split& b) { return -max(-a, -b); }
  friend Split abs(const Split& x) { return max(x, -x); }
  friend Split square(const Split& x) { return x * x; }

  // These two come near to a whole number, and keep their distance from it.
  friend Split tanh(const Split& x) {
    if ((1 < abs(x)).mayFail) return Split(tanh(x.whole()));
    const Split decay = exp(-2 * abs(x));
    const Split size = 1 - 2 * decay / (1 + decay);
    return select(x < 0, -size, size);
  }
  friend Split erfc(const Split& x) {
    return (x < 1).mayFail ? Split(erfc(x.whole())) : 1 - erf(x);
  }

  friend Split floor(const Split& x) { return Split(floor(x.whole())); }
  friend Split roundEven(const Split& x) { return Split(roundEven(x.whole())); }
  friend Split sqrt(const Split& x) { return Split(sqrt(x.whole())); }
  friend Split exp(const Split& x) { return Split(exp(x.whole())); }
  friend Split expm1(const Split& x) { return Split(expm1(x.whole())); }
  friend Split log(const Split& x) { return Split(log(x.whole())); }
  friend Split log1p(const Split& x) { return Split(log1p(x.whole())); }
  friend Split sin(const Split& x) { return Split(sin(x.whole())); }
  friend Split cos(const Split& x) { return Split(cos(x.whole())); }
  friend Split tan(const Split& x) { return Split(tan(x.whole())); }
  friend Split erf(const Split& x) { return Split(erf(x.whole())); }
  friend Split pow(const Split& x, const Split& y) { return Split(pow(x.whole(), y.whole())); }

 private:
  /// A rest that is not finite stands alone, and one that is exactly zero is dropped.
  Split(double head, const Rest& rest) : head_(std::isfinite(rest.value) ? head : 0), rest_(rest) {
    if (!rest.isExact() || rest.value != 0) return;
    head_ += static_cast<double>(rest.value);
    rest_.reset();
  }

  /// Between these, the residual of a product neither underflows nor overflows.
  static bool isHead(long double x) { return std::abs(x) >= 0x1p-400 && std::abs(x) <= 0x1p400; }

  Rest rest() const { return rest_.value_or(0); }
  Rest whole() const { return !rest_ ? Rest(head_) : (head_ == 0 ? *rest_ : head_ + *rest_); }

  double roundedSum(long double rest) const {
    const long double sum = head_ + rest;
    const auto nearest = static_cast<double>(sum);
    return roundedToOdd(nearest, sum - nearest + sumResidual<long double>(head_, rest, sum));
  }

  double head_ = 0;
  std::optional<Rest> rest_;
};

}  // namespace nnconform::reference
