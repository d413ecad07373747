#pragma once

// The loops for operators that work along some axes. A row is the elements that differ only there.

#include <functional>

#include "reference/loops/elements.h"

namespace nnconform::reference {

/// Gives one result for each row of the input.
template <class T>
void reduceRows(Pass<T>& pass, Ints axes, const std::function<T(const Row<T>&)>& formula) {
  const Shape& shape = pass.inputShape(0);
  std::ranges::sort(axes);
  const Walk within = Walk::along(shape, axes);
  const Walk rows = Walk::along(shape, otherAxes(axes, std::ssize(shape)));
  pass.divide(rows.size(), within.size(), [&](std::int64_t first, std::int64_t end) {
    std::vector<typename T::Stored> row(within.size());
    std::vector<T> results(std::min(kBlockSize, end - first));
    for (; first < end; first += kBlockSize) {
      const Run run = {first, std::min(kBlockSize, end - first)};
      for (std::int64_t i = 0; i < run.count; ++i) {
        if (!pass.wants(run[i])) continue;
        pass.loadWalk(0, within, rows[run[i]], 0, row);
        results[i] = formula({row.data(), within.size()});
      }
      pass.store(0, run, results.data());
    }
  });
}

template <class T, class List>
NNCONFORM_WIDE_LOOP void readItems(List& list, Run items, T* __restrict results) {
  for (std::int64_t i = 0; i < items.count; ++i) results[i] = list[items.offset + i];
}

/// Replaces each row of the input by the list that `formula(number, row)` gives. A row's elements
/// come in the order of `axes`, or in the opposite one. Only the wanted items of the list are read,
/// in order.
template <class T, class Formula>
void mapRows(Pass<T>& pass, const Ints& axes, Formula formula, bool reversed = false) {
  const Shape& shape = pass.inputShape(0);
  const Walk forwards = Walk::along(shape, axes);
  const Walk within = reversed ? forwards.reversed() : forwards;
  const std::int64_t length = within.size();
  const Walk rows = Walk::along(shape, otherAxes(axes, std::ssize(shape)));
  pass.divide(rows.size(), length, [&](std::int64_t number, std::int64_t end) {
    std::vector<typename T::Stored> row(length);
    std::vector<T> results(std::min(kBlockSize, length));
    for (; number < end; ++number) {
      const std::int64_t base = rows[number] + (reversed ? forwards[length - 1] : 0);
      bool wanted = false;
      within.forEachRun(base, 0, length,
                        [&](std::int64_t /*done*/, Run run) { wanted |= pass.wantsAny(run); });
      if (!wanted) continue;
      pass.loadWalk(0, within, base, 0, row);
      auto list = formula(number, Row<T>{row.data(), length});
      for (std::int64_t first = 0; first < length; first += kBlockSize) {
        const std::int64_t count = std::min(kBlockSize, length - first);
        within.forEachRun(base, first, count, [&](std::int64_t done, Run run) {
          if (!pass.wantsAny(run)) return;
          if constexpr (Vectorizes<T>) {
            readItems(list, {first + done, run.count}, results.data());
          } else {
            for (std::int64_t i = 0; i < run.count; ++i) {
              if (pass.wants(run[i])) results[i] = list[first + done + i];
            }
          }
          pass.store(0, run, results.data());
        });
      }
    }
  });
}

/// The whole of an input. One that was not given holds `absent` everywhere.
template <class T>
class WholeInput {
 public:
  WholeInput(const Pass<T>& pass, std::size_t input, double absent = 0)
      : elements_(pass.node.has(input) ? elementCount(pass.inputShape(input)) : 1),
        stride_(pass.node.has(input) ? 1 : 0) {
    pass.loadWalk(input, Walk({std::ssize(elements_)}, {1}), 0, 0, elements_, absent);
  }

  T operator[](std::int64_t i) const { return T(elements_[i * stride_]); }
  /// The first `count` elements.
  Row<T> row(std::int64_t count) const { return {elements_.data(), count, stride_}; }
  /// Element i, `count` times.
  Row<T> repeated(std::int64_t i, std::int64_t count) const {
    return {&elements_[i * stride_], count, 0};
  }

 private:
  std::vector<typename T::Stored> elements_;
  std::int64_t stride_;
};

}  // namespace nnconform::reference
