#pragma once

#include <algorithm>

#include "reference/numbers/bits.h"
#include "reference/numbers/terms.h"

namespace nnconform::reference {

/// A bound on the relative error of the C library's functions, in epsilons of their type: 16 to 32
/// ULP. glibc and musl state at most 5 for those that are used.
inline constexpr double kLibraryEpsilons = 16;

/// The first try at a result: a double within `radius` of the true value. The radius stays 0 while
/// every step is exact, so ties and zeros are recognized.
///
/// It has no branches, so that loops over it vectorize. Whatever it cannot bound, such as an
/// infinity, an underflow or a comparison that is too close, makes the radius useless, and the
/// element goes on to a `Ball`.
struct Estimate {
  using Stored = double;
  static constexpr bool kVectorizes = true;

  double value;
  double radius;

  Estimate() = default;
  // NOLINTNEXTLINE(google-explicit-constructor): for literals.
  Estimate(double middle, double error = 0) : value(middle), radius(error) {}

  /// Bounds that hold although computing them rounds. They keep the sign of an exact zero.
  double low() const { return value - margin(); }
  double high() const { return -(-value - margin()); }

  friend Estimate operator-(Estimate a) { return {-a.value, a.radius}; }
  friend Estimate operator+(Estimate a, Estimate b) {
    const double sum = a.value + b.value;
    return {sum, a.radius + b.radius + std::abs(sumResidual(a.value, b.value, sum))};
  }
  friend Estimate operator-(Estimate a, Estimate b) { return a + -b; }

  friend Estimate operator*(Estimate a, Estimate b) {
    const double product = a.value * b.value;
    const double carried = (std::abs(a.value) + a.radius) * b.radius + std::abs(b.value) * a.radius;
    const bool inRange = (std::abs(product) >= kTiny) | (a.value == 0) | (b.value == 0);
    return rounded(product, carried,
                   (a.radius + b.radius == 0) & areShort(a.value, b.value) & inRange);
  }

  friend Estimate operator/(Estimate a, Estimate b) {
    const double quotient = a.value / b.value;
    const double least = std::max(std::abs(b.value) - b.radius, 0.0);
    const bool exact =
        (a.radius + b.radius == 0) & areShort(quotient, b.value) & (quotient * b.value == a.value);
    const double carried = (a.radius + std::abs(quotient) * b.radius) / least;
    // Nothing is rounded in a quotient of 0.
    const bool isZero = std::abs(a.value) + a.radius == 0;
    return {quotient, choose(isZero, carried, rounded(quotient, carried, exact).radius)};
  }

  friend Truth operator<(Estimate a, Estimate b) { return ifApart(a, b, a.value < b.value); }
  friend Truth operator<=(Estimate a, Estimate b) { return ifApart(a, b, a.value <= b.value); }
  friend Truth equals(Estimate a, Estimate b) { return ifApart(a, b, a.value == b.value); }
  friend Estimate select(Truth condition, Estimate a, Estimate b) {
    const double error = choose(condition.mayHold, a.radius, b.radius);
    return {choose(condition.mayHold, a.value, b.value),
            choose(condition.mayHold & condition.mayFail, kInfinity, error)};
  }
  friend Estimate max(Estimate a, Estimate b) {
    // The greater of two numbers errs by no more than the one that may be it.
    const double gap = (a.value - b.value) / 2;
    const double reach = a.radius + b.radius;
    return {greaterOf(a.value, b.value), (-gap > reach ? 0 : a.radius) +
                                             (gap > reach ? 0 : b.radius) +
                                             (std::isnan(gap) ? kNaN : 0)};
  }
  friend Estimate min(Estimate a, Estimate b) { return -max(-a, -b); }

  friend Estimate abs(Estimate x) { return {std::abs(x.value), x.radius}; }
  friend Estimate square(Estimate x) { return x * x; }
  friend Estimate floor(Estimate x) {
    const double first = std::floor(x.low());
    return {first, std::floor(x.high()) - first};
  }
  friend Estimate roundEven(Estimate x) {
    const double first = nearestWhole(x.low());
    return {first, nearestWhole(x.high()) - first};
  }
  friend Estimate sqrt(Estimate x) {
    const double root = std::sqrt(x.value);
    const bool exact = (x.radius == 0) & areShort(root, root) & (root * root == x.value);
    return rounded(root, x.radius == 0 ? 0 : x.radius / std::sqrt(x.value - x.radius), exact);
  }

  // Each function comes with a bound on its slope near x.
  friend Estimate exp(Estimate x) {
    const double power = std::exp(x.value);
    return called(x, power, 2 * power);
  }
  friend Estimate expm1(Estimate x) {
    const double result = std::expm1(x.value);
    return called(x, result, 2 * std::max(result + 1, 1.0));
  }
  friend Estimate log(Estimate x) {
    return called(x, std::log(x.value), 1 / std::max(x.value - x.radius, 0.0), 1);
  }
  friend Estimate log1p(Estimate x) {
    return called(x, std::log1p(x.value), 1 / std::max(1 + x.value - x.radius, 0.0));
  }
  friend Estimate sin(Estimate x) { return called(x, std::sin(x.value), 1); }
  friend Estimate cos(Estimate x) { return called(x, std::cos(x.value), 1); }
  friend Estimate tan(Estimate x) { return called(x, std::tan(x.value), 0x1p200); }
  friend Estimate tanh(Estimate x) { return called(x, std::tanh(x.value), 1); }
  friend Estimate erf(Estimate x) { return called(x, std::erf(x.value), 2); }
  friend Estimate erfc(Estimate x) {
    // erfc falls by less than 2 x + 2 times its value, and is 0 beyond 28.
    const double result = std::erfc(x.value);
    return called(x, result, 4 * result * (std::max(x.value, 0.0) + 1));
  }
  friend Estimate pow(Estimate x, Estimate y) {
    if (y.value == 2 && y.radius == 0) return square(x);  // Often a tie.
    const double power = std::pow(x.value, y.value);
    const bool exact = x.value == 0 || y.value == 0;
    return {power, x.radius + y.radius > 0 ? kInfinity : (exact ? 0 : libraryError(power))};
  }

 private:
  /// It stands for whatever an underflow may lose, and is far below every data type.
  static constexpr double kTiny = 0x1p-500;
  static constexpr double kEpsilon = 0x1p-52;

  /// Doubling covers the roundings that went into the radius.
  double margin() const { return radius == 0 ? 0 : 2 * radius + std::abs(value) * kEpsilon; }

  static Estimate rounded(double result, double carried, bool exact) {
    return {result, carried + (exact ? 0 : std::abs(result) * kEpsilon + kTiny)};
  }

  static double libraryError(double result) {
    return std::abs(result) * (kLibraryEpsilons * kEpsilon) + kTiny;
  }

  /// A function is exact at `exactAt`. The slopes hold only for a small radius.
  static Estimate called(Estimate x, double result, double slope, double exactAt = 0) {
    const double carried = x.radius < 0x1p-10 ? slope * x.radius : kInfinity;
    return {result, carried + (x.radius == 0 && x.value == exactAt ? 0 : libraryError(result))};
  }

  static Truth ifApart(Estimate a, Estimate b, bool holds) {
    const double reach = a.radius + b.radius;
    const bool unsure = !((reach == 0) | (std::abs(a.value - b.value) > 2 * reach));
    return {static_cast<bool>(holds | unsure), static_cast<bool>(!holds | unsure)};
  }
};

/// A compensated sum. It keeps what each addition rounds away, so its radius does not grow with
/// the number of terms.
template <>
class Sum<Estimate> {
 public:
  Sum() = default;
  explicit Sum(Estimate total) : total_(total.value), radii_(total.radius), count_(1) {}

  void add(Estimate term) {
    const double next = total_ + term.value;
    const double residual = sumResidual(total_, term.value, next);
    total_ = next;
    residuals_ += residual;
    residualMagnitudes_ += std::abs(residual);
    radii_ += term.radius;
    ++count_;
  }
  void addProduct(Estimate a, Estimate b) { add(a * b); }
  void add(const Sum& other) { add(Estimate(other)); }
  void scale(Estimate factor) { *this = Sum(Estimate(*this) * factor); }
  void divide(std::int64_t count) { *this = Sum(Estimate(*this) / static_cast<double>(count)); }

  operator Estimate() const {  // NOLINT(google-explicit-constructor): a sum is a number.
    if (count_ == 0) return 0;
    if (residualMagnitudes_ == 0) return {total_, radii_};
    const double slack = static_cast<double>(count_) * 0x1p-52;
    return Estimate(total_, radii_ + residualMagnitudes_ * slack) + residuals_;
  }

 private:
  double total_ = -0.0;
  double residuals_ = 0;
  double residualMagnitudes_ = 0;
  double radii_ = 0;
  std::int64_t count_ = 0;
};

}  // namespace nnconform::reference
