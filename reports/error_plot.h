#pragma once

#include <iosfwd>
#include <span>
#include <string_view>

namespace nnconform {

/// The worst error of a unary operator on the inputs from `low` to `high`.
struct ErrorRange {
  double low = 0;
  double high = 0;
  double worstUlps = 0;
  bool failed = false;
};

/// An SVG of error against input, with a bar for each range, in order of input. With a range for
/// each binade, both axes are logarithmic.
void writeErrorPlot(std::ostream& out, std::string_view title, std::span<const ErrorRange> ranges);

}  // namespace nnconform
