#include "opset/error.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <numeric>
#include <utility>
#include <vector>

#include <fmt/format.h>

namespace nnconform {
namespace {

/// Levenshtein distance, ignoring case, where swapping two neighbours is one edit too.
std::size_t editDistance(std::string_view a, std::string_view b) {
  const auto same = [&](std::size_t i, std::size_t j) {
    return std::tolower(static_cast<unsigned char>(a[i - 1])) ==
           std::tolower(static_cast<unsigned char>(b[j - 1]));
  };
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above;
  for (std::size_t i = 1; i <= a.size(); ++i) {
    const std::vector<std::size_t> twoAbove = std::exchange(above, row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (same(i, j) ? 0 : 1)});
      if (i > 1 && j > 1 && same(i, j - 1) && same(i - 1, j)) {
        row[j] = std::min(row[j], twoAbove[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::string_view name(ErrorKind kind) {
  static constexpr std::array kNames = {"TypeError",         "InvalidStateError", "OperationError",
                                        "NotSupportedError", "UnknownError",      "BadFile"};
  return kNames.at(static_cast<std::size_t>(kind));
}

std::string unknownName(std::string_view what, std::string_view found,
                        std::span<const std::string_view> known) {
  constexpr std::size_t kLongestQuoted = 80;
  found = found.substr(0, kLongestQuoted);
  if (known.empty()) return fmt::format("unknown {} '{}'; there are none here", what, found);
  // Among equals the first in the alphabet wins, so the order of `known` does not matter.
  std::vector<std::pair<std::size_t, std::string_view>> ranked;
  ranked.reserve(known.size());
  for (const std::string_view candidate : known) {
    ranked.emplace_back(editDistance(found, candidate.substr(0, kLongestQuoted)), candidate);
  }
  return fmt::format("unknown {} '{}'; did you mean '{}'?", what, found,
                     std::ranges::min(ranked).second.substr(0, kLongestQuoted));
}

std::size_t findName(std::string_view what, std::string_view found,
                     std::span<const std::string_view> known) {
  const auto place = std::ranges::find(known, found);
  if (place == known.end()) throw Error(ErrorKind::BadFile, unknownName(what, found, known));
  return place - known.begin();
}

bool looksMisspelt(std::string_view found, std::span<const std::string_view> known) {
  constexpr std::size_t kLongName = 7;
  return std::ranges::any_of(known, [&](std::string_view candidate) {
    const std::size_t slips = candidate.size() >= kLongName ? 2 : 1;
    return found.size() <= candidate.size() + slips && editDistance(found, candidate) <= slips;
  });
}

}  // namespace nnconform
