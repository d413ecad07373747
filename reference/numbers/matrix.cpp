#include "reference/numbers/matrix.h"

#include <algorithm>
#include <array>
#include <numeric>

#include <Eigen/Core>

#include "reference/loops/wide.h"
#include "reference/numbers/bits.h"

namespace nnconform::reference {
namespace {

/// Calls `use` with an Eigen matrix whose columns are the vectors.
template <class Use>
void asColumns(const Matrix& matrix, Use use) {
  using Map = Eigen::Map<const Eigen::MatrixXd>;
  if (matrix.interleaved) {
    use(Map(matrix.elements, matrix.count, matrix.depth).transpose());
  } else {
    use(Map(matrix.elements, matrix.depth, matrix.count));
  }
}

std::vector<double> magnitudesOf(const Matrix& matrix) {
  std::vector<double> result(matrix.count * matrix.depth);
  std::transform(matrix.elements, matrix.elements + result.size(), result.begin(),
                 [](double x) { return std::abs(x); });
  return result;
}

/// For each vector, `combine` of `start` and `map` of each element, in some order.
template <class Map, class Combine>
NNCONFORM_WIDE_LOOP std::vector<double> foldEach(const Matrix& matrix, double start, Map map,
                                                 Combine combine) {
  const auto foldInto = [&](double* results, const double* elements, std::int64_t count) {
    for (std::int64_t i = 0; i < count; ++i) results[i] = combine(results[i], map(elements[i]));
  };
  std::vector<double> results(matrix.count, start);
  if (matrix.interleaved) {
    for (std::int64_t k = 0; k < matrix.depth; ++k) {
      foldInto(results.data(), matrix.elements + k * matrix.count, matrix.count);
    }
    return results;
  }
  constexpr std::int64_t kLanes = 16;
  for (std::int64_t i = 0; i < matrix.count; ++i) {
    std::array<double, kLanes> lanes;
    lanes.fill(start);
    for (std::int64_t k = 0; k < matrix.depth; k += kLanes) {
      foldInto(lanes.data(), matrix.elements + i * matrix.depth + k,
               std::min(kLanes, matrix.depth - k));
    }
    results[i] = std::reduce(lanes.begin(), lanes.end(), start, combine);
  }
  return results;
}

}  // namespace

std::vector<double> allDots(const Matrix& a, const Matrix& b) {
  std::vector<double> dots(a.count * b.count);
  asColumns(a, [&](const auto& x) {
    asColumns(b, [&](const auto& y) {
      Eigen::Map<Eigen::MatrixXd>(dots.data(), b.count, a.count).noalias() += y.transpose() * x;
    });
  });
  return dots;
}

std::vector<double> allDotsOfMagnitudes(const Matrix& a, const Matrix& b) {
  const std::vector<double> x = magnitudesOf(a);
  const std::vector<double> y = magnitudesOf(b);
  return allDots({x.data(), a.count, a.depth, a.interleaved},
                 {y.data(), b.count, b.depth, b.interleaved});
}

std::vector<double> normsOf(const Matrix& matrix) {
  std::vector<double> norms = foldEach(matrix, 0, [](double x) { return x * x; }, std::plus{});
  for (double& norm : norms) norm = std::sqrt(norm);
  return norms;
}

std::vector<double> quantaOf(const Matrix& matrix) {
  return foldEach(
      matrix, kInfinity, [](double x) { return quantumOf(x); },
      [](double a, double b) { return std::min(a, b); });
}

std::vector<double> nonzeroCountsOf(const Matrix& matrix) {
  return foldEach(matrix, 0, [](double x) { return x != 0 ? 1.0 : 0.0; }, std::plus{});
}

}  // namespace nnconform::reference
