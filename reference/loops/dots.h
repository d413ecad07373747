#pragma once

// Dot products of each vector of one set with each of another.

#include <functional>

#include "reference/loops/pass.h"
#include "reference/numbers/matrix.h"

namespace nnconform::reference {

/// Vectors of equal depth within one input.
struct Vectors {
  std::size_t input;
  std::int64_t depth;
  /// Writes the offsets of the elements of vector `index`, or `kPadding`.
  std::function<void(std::int64_t index, std::span<std::int64_t> offsets)> locate;
  /// Whether each vector of a batch starts one element after the last, as a matrix's columns do.
  bool interleaved = false;

  /// The rows of a row-major matrix.
  static Vectors rowsOf(std::size_t input, std::int64_t depth);
};

/// Some consecutive vectors, loaded.
template <class T>
struct BasicPanel {
  std::int64_t count = 0;
  std::int64_t depth = 0;
  bool interleaved = false;
  std::vector<typename T::Stored> elements;
  std::vector<std::uint8_t> isPadding;  ///< For each element. Empty if there is no padding.

  /// `pass` has the `load` and `gather` of a `Pass`.
  void load(const auto& pass, const Vectors& vectors, std::int64_t first, std::int64_t number) {
    count = number;
    depth = vectors.depth;
    interleaved = vectors.interleaved && count > 1;
    elements.resize(count * depth);
    isPadding.clear();
    offsets_.resize(depth);
    if (interleaved) {
      vectors.locate(first, offsets_);
      for (std::int64_t k = 0; k < depth; ++k) {
        pass.load(vectors.input, {offsets_[k], count}, &elements[k * count]);
      }
      return;
    }
    for (std::int64_t i = 0; i < count; ++i) {
      vectors.locate(first + i, offsets_);
      pass.gather(vectors.input, offsets_, &elements[i * depth]);
      std::int64_t signs = 0;
      for (const std::int64_t offset : offsets_) signs |= offset;
      if (signs >= 0) continue;
      isPadding.resize(elements.size());
      for (std::int64_t k = 0; k < depth; ++k) isPadding[i * depth + k] = offsets_[k] == kPadding;
    }
  }

  Row<T> operator[](std::int64_t i) const {
    return interleaved ? Row<T>{&elements[i], depth, count} : Row<T>{&elements[i * depth], depth};
  }
  bool pads(std::int64_t i, std::int64_t k) const {
    return !isPadding.empty() && isPadding[i * depth + k] != 0;
  }

 private:
  Ints offsets_;
};

/// A number type may specialize it, to keep a summary of the vectors.
template <class T>
struct Panel : BasicPanel<T> {};

/// `elements`, one for each element of `panel`, in the panel's layout.
template <class T>
Matrix viewAsMatrix(const BasicPanel<T>& panel, const std::vector<double>& elements) {
  return {elements.data(), panel.count, panel.depth, panel.interleaved};
}

/// Vector i of `a` times vector j of `b`, term by term. Padding, which only `a` has, adds no term.
template <class T>
Sum<T> dotOf(const BasicPanel<T>& a, std::int64_t i, const BasicPanel<T>& b, std::int64_t j) {
  const Row<T> x = a[i];
  const Row<T> y = b[j];
  Sum<T> total;
  bool empty = true;
  for (std::int64_t k = 0; k < a.depth; ++k) {
    if (a.pads(i, k)) continue;
    total.addProduct(x[k], y[k]);
    empty = false;
  }
  return empty ? Sum<T>(T(0)) : total;
}

/// All the dot products of two panels. A number type may specialize it to take them in bulk.
template <class T>
class Dots {
 public:
  Dots(const Panel<T>& a, const Panel<T>& b, bool /*bulk*/) : a_(a), b_(b) {}

  Sum<T> operator()(std::int64_t i, std::int64_t j) const { return dotOf(a_, i, b_, j); }

 private:
  const Panel<T>& a_;
  const Panel<T>& b_;
};

/// How many vectors of a given depth a panel holds: enough to repay loading the other panel, and
/// no more than fit a few megabytes.
inline std::int64_t panelSize(std::int64_t depth) {
  return std::clamp<std::int64_t>((1 << 19) / depth, 1, 256);
}

}  // namespace nnconform::reference
