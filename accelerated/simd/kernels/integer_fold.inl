// Reductions of an integer tile. They are associative, so the compiler may vectorize them.

template <Fold Kind, class T>
struct IntegerFolder {
  using Limits = std::numeric_limits<T>;
  static constexpr T kNeutral = Kind == Fold::Min       ? Limits::max()
                                : Kind == Fold::Max     ? Limits::min()
                                : Kind == Fold::Product ? 1
                                                        : 0;

  static FUNCTION T term(T x) {
    if constexpr (Kind == Fold::SumOfMagnitudes) return integerAbs<std::make_signed_t<T>>(x);
    return Kind == Fold::SumOfSquares ? x * x : x;
  }

  static FUNCTION T combine(T a, T b) {
    if (Kind == Fold::Min || Kind == Fold::Max) {
      return Kind == Fold::Min ? lesserOf(a, b) : greaterOf(a, b);
    }
    return Kind == Fold::Product ? a * b : a + b;
  }

  static FUNCTION void foldOnto(T* HWY_RESTRICT onto, const T* HWY_RESTRICT values, Index count) {
#pragma omp simd
    for (Index i = 0; i < count; ++i) onto[i] = combine(onto[i], term(values[i]));
  }

  static FUNCTION T foldRow(const T* values, Index count) {
    T total = kNeutral;
    if constexpr (Kind == Fold::Min) {
#pragma omp simd reduction(min : total)
      for (Index i = 0; i < count; ++i) total = lesserOf(total, values[i]);
    } else if constexpr (Kind == Fold::Max) {
#pragma omp simd reduction(max : total)
      for (Index i = 0; i < count; ++i) total = greaterOf(total, values[i]);
    } else if constexpr (Kind == Fold::Product) {
#pragma omp simd reduction(* : total)
      for (Index i = 0; i < count; ++i) total *= values[i];
    } else {
#pragma omp simd reduction(+ : total)
      for (Index i = 0; i < count; ++i) total += term(values[i]);
    }
    return total;
  }

  static void fold(const Tile& tile, Index rows, Index columns, bool alongRows, void* results) {
    T* totals = static_cast<T*>(results);
    if (!alongRows) std::fill_n(totals, columns, kNeutral);
    for (Index row = 0; row < rows; ++row) {
      if (alongRows) {
        totals[row] = foldRow(tile.row<T>(row), columns);
      } else {
        foldOnto(totals, tile.row<T>(row), columns);
      }
    }
  }
};

struct FindIntegerFold {
  Fold fold;

  template <class T>
  IntegerFold operator()(T) const {
    if constexpr (std::is_integral_v<T>) {
      if (fold == Fold::Min) return IntegerFolder<Fold::Min, T>::fold;
      if (fold == Fold::Max) return IntegerFolder<Fold::Max, T>::fold;
    }
    if constexpr (std::is_integral_v<T> && sizeof(T) > 1) {
      using U = Signless<T>;  // Where arithmetic wraps.
      if (fold == Fold::Product) return IntegerFolder<Fold::Product, U>::fold;
      if (fold == Fold::SumOfSquares) return IntegerFolder<Fold::SumOfSquares, U>::fold;
      if (fold == Fold::Sum || std::is_unsigned_v<T>) return IntegerFolder<Fold::Sum, U>::fold;
      return IntegerFolder<Fold::SumOfMagnitudes, U>::fold;
    }
    return nullptr;
  }
};

IntegerFold findIntegerFold(Fold fold, DataType type) {
  return withElementType(type, FindIntegerFold{fold});
}
