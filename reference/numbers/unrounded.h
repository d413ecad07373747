#pragma once

#include <limits>

#include "reference/numbers/ball_functions.h"

namespace nnconform::reference {

/// A `Ball` that is itself what an operand holds, so that nothing rounds between operators.
template <class Real>
struct Unrounded {
  using Stored = Unrounded;

  Ball<Real> ball = 0;

  Unrounded() = default;
  Unrounded(double exact) : ball(exact) {}  // NOLINT(google-explicit-constructor): for literals.
  explicit Unrounded(Ball<Real> enclosure) : ball(std::move(enclosure)) {}

  /// What a comparison or a jump sees. No precision shows that x / 3 * 3 is x, so at the last one a
  /// number is the one of half as many bits that it cannot be told from.
  Ball<Real> decided() const {
    if constexpr (!std::is_floating_point_v<Real>) {
      constexpr int kBits = std::numeric_limits<Real>::digits / 2;
      if (ball.isExact() || !ball.isKnown()) return ball;
      if (!ball.signKnown) return ball.radius < ldexp(Real(1), -kBits) ? Ball<Real>(0) : ball;
      const int shift = kBits - ilogb(ball.value);
      if (!(ldexp(ball.radius, shift) < 0.25)) return ball;
      return {ldexp(round(ldexp(ball.value, shift)), -shift), Real(0)};
    }
    return ball;
  }

  using U = Unrounded;
  friend U operator-(const U& x) { return U(-x.ball); }
  friend U operator+(const U& a, const U& b) { return U(a.ball + b.ball); }
  friend U operator-(const U& a, const U& b) { return U(a.ball - b.ball); }
  friend U operator*(const U& a, const U& b) { return U(a.ball * b.ball); }
  friend U operator/(const U& a, const U& b) { return U(a.ball / b.ball); }
  friend U square(const U& x) { return U(square(x.ball)); }
  friend U abs(const U& x) { return U(abs(x.ball)); }
  friend U max(const U& a, const U& b) { return U(max(a.ball, b.ball)); }
  friend U min(const U& a, const U& b) { return U(min(a.ball, b.ball)); }
  friend U exp(const U& x) { return U(exp(x.ball)); }
  friend U expm1(const U& x) { return U(expm1(x.ball)); }
  friend U log(const U& x) { return U(log(x.ball)); }
  friend U log1p(const U& x) { return U(log1p(x.ball)); }
  friend U tanh(const U& x) { return U(tanh(x.ball)); }
  friend U erf(const U& x) { return U(erf(x.ball)); }
  friend U erfc(const U& x) { return U(erfc(x.ball)); }
  friend U sin(const U& x) { return U(sin(x.ball)); }
  friend U cos(const U& x) { return U(cos(x.ball)); }
  friend U tan(const U& x) { return U(tan(x.ball)); }

  friend U sqrt(const U& x) { return U(sqrt(x.withSign())); }
  friend U pow(const U& x, const U& y) { return U(pow(x.withSign(), y.decided())); }
  friend U floor(const U& x) { return U(floor(x.decided())); }
  friend U roundEven(const U& x) { return U(roundEven(x.decided())); }
  friend Truth operator<(const U& a, const U& b) { return a.decided() < b.decided(); }
  friend Truth operator<=(const U& a, const U& b) { return a.decided() <= b.decided(); }
  friend Truth equals(const U& a, const U& b) { return equals(a.decided(), b.decided()); }
  friend U select(Truth condition, const U& a, const U& b) {
    return U(select(condition, a.ball, b.ball));
  }

 private:
  /// For a function whose only jump is at zero.
  Ball<Real> withSign() const { return ball.signKnown ? ball : decided(); }
};

}  // namespace nnconform::reference
