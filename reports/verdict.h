#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "opset/descriptor.h"

namespace nnconform {

enum class Status : std::uint8_t { Pass, Fail, Inconclusive, Unsupported, Refused, Crash, Timeout };
inline constexpr std::array<std::string_view, 7> kStatusNames = {
    "pass", "fail", "inconclusive", "unsupported", "refused", "crash", "timeout"};

constexpr std::string_view name(Status status) {
  return kStatusNames.at(static_cast<std::size_t>(status));
}

/// Whose rule a failure breaks. The specification has none on accuracy.
enum class Authority : std::uint8_t { Specification, Wpt, Ruling };
inline constexpr std::array<std::string_view, 3> kAuthorityNames = {"specification", "wpt",
                                                                    "nnconform"};

constexpr std::string_view name(Authority authority) {
  return kAuthorityNames.at(static_cast<std::size_t>(authority));
}

/// One element that is not allowed. Values are text that reads back as the same bits.
struct WrongElement {
  std::string output;
  Ints index;
  std::string inputs;  ///< What it was computed from, such as "a = 1, b = 2". It may be empty.
  std::string computed;
  std::string expected;
  std::string allowed;  ///< Such as "[0.99999994, 1.0000001] or NaN".
};

/// Where in a failed output the wrong elements lie: its last axis across, and the others down.
struct ErrorMap {
  std::string output;
  Shape shape;
  std::int64_t columns = 0;
  std::vector<std::uint8_t> percentWrong;  ///< For each cell, by rows, rounded up.
};

/// The judgement of one case on one backend.
struct Verdict {
  Status status = Status::Pass;
  std::string reason;  ///< Why it is not a pass.
  Authority authority = Authority::Ruling;
  std::int64_t elements = 0;
  std::int64_t wrongElements = 0;
  double worstUlps = 0;      ///< The greatest distance from a finite expected value.
  double allowanceUsed = 0;  ///< The greatest share of an element's allowance, where 1 is all.
  std::vector<std::string> notes;  ///< Liberties that were taken and allowed, and warnings.

  // The rest is only for a failure.
  std::vector<WrongElement> worst;
  std::vector<std::string> diagnoses;
  /// Item 0 counts the elements with no error, and item i those of 2^(i-1) to 2^i - 1 ULP.
  std::vector<std::int64_t> ulpHistogram;
  ErrorMap errorMap = {};
};

}  // namespace nnconform
