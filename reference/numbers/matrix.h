#pragma once

// Many dot products of doubles at once, and what bounds their errors.

#include <cstdint>
#include <vector>

namespace nnconform::reference {

/// `count` vectors of `depth` elements, one after another or interleaved.
struct Matrix {
  const double* elements;
  std::int64_t count;
  std::int64_t depth;
  bool interleaved;
};

/// Item `i * b.count + j` is vector i of `a` times vector j of `b`, summed in some order.
std::vector<double> allDots(const Matrix& a, const Matrix& b);

/// The same for the elements' magnitudes.
std::vector<double> allDotsOfMagnitudes(const Matrix& a, const Matrix& b);

/// Each vector's length.
std::vector<double> normsOf(const Matrix& matrix);

/// For each vector, the greatest power of two that divides all its elements.
std::vector<double> quantaOf(const Matrix& matrix);

/// For each vector, how many of its elements are not zero.
std::vector<double> nonzeroCountsOf(const Matrix& matrix);

}  // namespace nnconform::reference
