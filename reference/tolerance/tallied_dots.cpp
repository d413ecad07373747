#include "reference/tolerance/tallied_dots.h"

#include "reference/loops/wide.h"
#include "reference/numbers/panel_product.h"

namespace nnconform::reference {
namespace {

double middleOf(const Bracket& x) { return (x.low + x.high) / 2; }
double middleOf(const Range& x) { return x.hasSpecial() ? kNaN : (x.low + x.high) / 2; }

/// Gives whether each element is one number.
template <class T>
NNCONFORM_WIDE_LOOP bool findMiddles(std::span<const T> elements, double* middles) {
  std::uint64_t spread = 0;
  for (std::size_t i = 0; i < elements.size(); ++i) {
    middles[i] = middleOf(elements[i]);
    spread |= elements[i].low < elements[i].high ? 1 : 0;
  }
  return spread == 0;
}

/// The greatest magnitude of each element.
std::vector<double> reaches(const std::vector<double>& middles, const std::vector<double>& radii) {
  std::vector<double> result(middles.size());
  for (std::size_t i = 0; i < result.size(); ++i) {
    result[i] = std::abs(middles[i]) + (radii.empty() ? 0 : radii[i]);
  }
  return result;
}

}  // namespace

template <class T>
TalliedDots<T>::Summary::Summary(const Panel<T>& panel) : middles(panel.elements.size()) {
  const bool certain = findMiddles<T>(panel.elements, middles.data());
  quanta = quantaOf(viewAsMatrix(panel, middles));
  if (certain) {
    counts = nonzeroCountsOf(viewAsMatrix(panel, middles));
    return;
  }
  radii.reserve(middles.size());
  for (const T& element : panel.elements) radii.push_back((element.high - element.low) / 2);
  counts = nonzeroCountsOf(viewAsMatrix(panel, reaches(middles, radii)));
  const std::vector<double> uncertain = nonzeroCountsOf(viewAsMatrix(panel, radii));
  for (std::int64_t i = 0; i < panel.count; ++i) quanta[i] = uncertain[i] > 0 ? 0 : quanta[i];
}

template <class T>
TalliedDots<T>::TalliedDots(const Panel<T>& a, const Panel<T>& b, bool bulk) : a_(a), b_(b) {
  if (!bulk) return;
  x_ = Summary(a);
  y_ = Summary(b);
  values_ = multiplyPanels(viewAsMatrix(a, x_.middles), viewAsMatrix(b, y_.middles));
  magnitudes_ = multiplyPanels(viewAsMatrix(a, reaches(x_.middles, {})),
                               viewAsMatrix(b, reaches(y_.middles, {})));
  // A product's radius is at most |x| ry + rx (|y| + ry).
  const auto addRadii = [&](const std::vector<double>& left, const std::vector<double>& right) {
    const std::vector<double> more = multiplyPanels(viewAsMatrix(a, left), viewAsMatrix(b, right));
    radii_.resize(more.size());
    std::ranges::transform(radii_, more, radii_.begin(), std::plus{});
  };
  if (!y_.radii.empty()) addRadii(reaches(x_.middles, {}), y_.radii);
  if (!x_.radii.empty()) addRadii(x_.radii, reaches(y_.middles, y_.radii));
}

template class TalliedDots<Range>;
template class TalliedDots<Bracket>;

}  // namespace nnconform::reference
