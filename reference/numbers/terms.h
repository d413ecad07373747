#pragma once

// The vocabulary that definitions use for many values at once, over any number type T.
//
// A number type has arithmetic, comparisons that give a `Truth`, `select`, `min`, `max` and the
// named functions. `T::Stored` is how an operand's element is held before it becomes a T.

#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

namespace nnconform::reference {

/// The outcome of a comparison, which an inexact number may leave open.
struct Truth {
  bool mayHold;
  bool mayFail;

  static constexpr Truth of(bool holds) { return {holds, !holds}; }

  friend constexpr Truth operator!(Truth a) { return {a.mayFail, a.mayHold}; }
  friend constexpr Truth operator&&(Truth a, Truth b) {
    return {a.mayHold && b.mayHold, a.mayFail || b.mayFail};
  }
  friend constexpr Truth operator||(Truth a, Truth b) { return !(!a && !b); }
};

/// A list whose items are computed when they are read.
template <class At>
struct Terms {
  std::int64_t count;
  At at;

  std::int64_t size() const { return count; }
  auto operator[](std::int64_t i) const { return at(i); }
};
template <class At>
Terms(std::int64_t, At) -> Terms<At>;

/// Loaded elements, read as a list of T.
template <class T>
struct Row {
  const T::Stored* data;
  std::int64_t count;
  std::int64_t stride = 1;

  std::int64_t size() const { return count; }
  T operator[](std::int64_t i) const { return T(data[i * stride]); }
};

template <class List>
using ItemOf = std::decay_t<decltype(std::declval<const List&>()[0])>;

/// `function` of each item. The result refers to `list`.
template <class List, class Function>
auto each(const List& list, Function function) {
  return Terms{std::ssize(list), [&list, function](std::int64_t i) { return function(list[i]); }};
}

/// Computes each item once.
template <class List>
std::vector<ItemOf<List>> collect(const List& list) {
  std::vector<ItemOf<List>> items;
  items.reserve(list.size());
  for (std::int64_t i = 0; i < std::ssize(list); ++i) items.push_back(list[i]);
  return items;
}

/// For a list that is read twice. Items of the precise types are not kept: they are large, and few
/// are wanted the second time.
template <class List>
auto reusable(const List& list) {
  if constexpr (sizeof(ItemOf<List>) <= 4 * sizeof(double)) {
    return collect(list);
  } else {
    return list;
  }
}

/// A sum whose terms have no order. It stays open to more terms and to scaling until it is used as
/// a T, so a number type that models rounding can specialize it and see the whole.
template <class T>
class Sum {
 public:
  Sum() = default;
  explicit Sum(T total) : total_(std::move(total)), empty_(false) {}

  void add(const T& term) { total_ = std::exchange(empty_, false) ? term : total_ + term; }
  void addProduct(const T& a, const T& b) { add(a * b); }
  void add(const Sum& other) { add(other.total_); }
  void scale(const T& factor) { total_ = total_ * factor; }
  void divide(std::int64_t count) { total_ = total_ / T(static_cast<double>(count)); }
  operator T() const { return total_; }  // NOLINT(google-explicit-constructor): a sum is a number.

 private:
  T total_ = 0;
  bool empty_ = true;
};

template <class T>
Sum<T> operator+(Sum<T> sum, const T& term) {
  sum.add(term);
  return sum;
}

template <class T>
Sum<T> operator+(Sum<T> sum, const Sum<T>& other) {
  sum.add(other);
  return sum;
}

template <class T>
Sum<T> operator*(const T& factor, Sum<T> sum) {
  sum.scale(factor);
  return sum;
}

template <class T>
Sum<T> operator/(Sum<T> sum, std::int64_t count) {
  sum.divide(count);
  return sum;
}

template <class List>
Sum<ItemOf<List>> sum(const List& terms) {
  Sum<ItemOf<List>> total;
  for (std::int64_t i = 0; i < std::ssize(terms); ++i) total.add(terms[i]);
  return total;
}

template <class A, class B>
Sum<ItemOf<A>> dot(const A& a, const B& b) {
  Sum<ItemOf<A>> total;
  for (std::int64_t i = 0; i < std::ssize(a); ++i) total.addProduct(a[i], b[i]);
  return total;
}

/// Item i is the sum of the first i terms, or of the first i + 1 if `inclusive`. The items must be
/// read in order.
template <class T>
auto runningSums(const Row<T>& terms, bool inclusive) {
  struct List {
    T operator[](std::int64_t i) {
      for (; added < i + lead; ++added) total.add(row[added]);
      return total;
    }

    Row<T> row;
    std::int64_t lead;
    std::int64_t added = 0;
    Sum<T> total = {};
  };
  return List{terms, inclusive ? 1 : 0};
}

/// Combines the items of a list that is not empty.
template <class List, class Combine>
ItemOf<List> fold(const List& list, Combine combine) {
  ItemOf<List> result = list[0];
  for (std::int64_t i = 1; i < std::ssize(list); ++i) result = combine(result, list[i]);
  return result;
}

template <class List>
ItemOf<List> product(const List& factors) {
  return fold(factors, [](const auto& a, const auto& b) { return a * b; });
}

template <class List>
ItemOf<List> maximum(const List& list) {
  return fold(list, [](const auto& a, const auto& b) { return max(a, b); });
}

template <class List>
ItemOf<List> minimum(const List& list) {
  return fold(list, [](const auto& a, const auto& b) { return min(a, b); });
}

}  // namespace nnconform::reference
