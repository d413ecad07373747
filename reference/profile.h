#pragma once

// Tolerance profiles. docs/numerics.md describes the file format.

#include <cmath>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "opset/operator.h"
#include "reference/tolerance/alternatives.h"

namespace nnconform {

inline constexpr int kProfileVersion = 1;

/// How far a result may lie from its true value. It gets the widest of `ulps` and `absolute`.
struct Budget {
  double ulps = 0;
  double absolute = 0;
  /// In ULP of 1, times the sum of the magnitudes of the terms, for forms that cancel.
  double termUlps = 0;
  /// For a function, how far its argument may be off, in ULP of 1, times the argument.
  double argumentUlps = 0;
  /// In WPT's rules, more ULP for each term of a sum.
  double ulpsPerTerm = 0;
};

/// What a profile allows one operator in one data type, which is that of its first input.
struct Rule {
  Budget budget;
  /// The steps of the definition are taken exactly, so only the budget and one rounding remain.
  bool exactSteps = false;
  /// A step may overflow float32, although the result would not.
  bool mayOverflow = false;
  reference::Alternatives accepted;
  /// The reasons of the entries that set it, in order.
  std::vector<std::string> reasons;
};

/// The statistical limits on the rounding errors of sums.
struct NoiseLimits {
  /// The limit on the root mean square error of many elements, in standard deviations. 0 disables
  /// the statistical limits.
  double factor = 0;
  /// The limit on the error of one element, in standard deviations.
  double sigmas = 8;
  /// The limit on an error, as a multiple of the largest error of an emulated summation order.
  double emulationFactor = 3;
};

/// The limit on the rounding error of a well-conditioned sum, whatever its algorithm.
struct SumCap {
  double fraction = 1.0 / 32;  ///< Of the exact sum.
  /// A sum is well-conditioned if its terms' magnitudes add up to at most this multiple of it.
  double condition = 2;

  bool appliesTo(double sum, double absoluteSum) const {
    return absoluteSum <= condition * std::abs(sum);
  }
};

/// When an allowed error is no evidence that an element is right.
struct InconclusiveLimits {
  /// A limit above this fraction of an element's magnitude is uninformative.
  double errorFraction = 0.125;
  /// An element with such a limit still passes within this many ULP of its magnitude.
  double errorUlps = 512;
  /// The fraction of an output's elements that a discontinuous operator may flip.
  double stepFraction = 0.1;
  /// The fraction of a case's elements whose values may be unspecified.
  double unspecifiedFraction = 0.9;
};

struct Profile {
  enum Comparison : std::uint8_t {
    kRanges,  ///< Each element has an allowed range.
    kBits,    ///< The reference's bits, or within a rule's budget of them.
    kWpt,     ///< A distance from the file's values, or from the reference's.
  };

  std::string name;
  /// Changes whenever what the profile allows does.
  std::string version;
  Comparison comparison = kRanges;
  NoiseLimits noise;
  SumCap cap;
  InconclusiveLimits inconclusive;
  /// For a quantized group computed in integers: the significant bits of its multiplier.
  double multiplierBits = 31;
  /// Whether such a group may break ties either way, and round twice.
  bool anyTies = false;
  /// The mean error in output steps that such a group may have.
  double maxBias = 0;

  const Rule& rule(const Operator& op, DataType type) const { return rules.at(indexOf(op, type)); }
  Rule& rule(const Operator& op, DataType type) { return rules.at(indexOf(op, type)); }

  std::vector<Rule> rules = std::vector<Rule>(allOperators().size() * kDataTypeNames.size());

 private:
  static std::size_t indexOf(const Operator& op, DataType type) {
    return (&op - allOperators().data()) * kDataTypeNames.size() + static_cast<std::size_t>(type);
  }
};

std::span<const std::string_view> builtInProfiles();

/// A built-in profile, or else the file of that name. Throws `BadFile`.
Profile loadProfile(std::string_view nameOrPath);

}  // namespace nnconform
