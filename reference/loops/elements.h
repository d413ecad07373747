#pragma once

// The loop for operators whose results each depend on one element of each input.

#include <array>
#include <functional>
#include <utility>

#include "reference/loops/pass.h"
#include "reference/loops/wide.h"

namespace nnconform::reference {

/// How an input is read as the output is visited.
struct Reading {
  Walk walk;
  double absent = 0;  ///< Its value if it is optional and was not given.
};
using Readings = std::vector<Reading>;

/// Each input, broadcast to the output.
Readings broadcasting(const Site& site);

/// The first input as it is, and each element of the others repeated over a block of it.
Readings blockwise(const Site& site);

/// How any operator that works element by element reads its inputs.
Readings pointwiseReadings(const Site& site);

/// Elements are loaded, computed and stored in blocks that fit the first-level cache.
inline constexpr std::int64_t kBlockSize = 256;

/// Computes results for a run of the output from that many elements of each input, which are
/// `kBlockSize` apart.
template <class T>
using BlockFormula = std::function<void(Run, const typename T::Stored*, T*)>;

template <class T>
void forEachBlock(Pass<T>& pass, const Readings& readings, const BlockFormula<T>& formula) {
  pass.divide(readings.front().walk.size(), 1, [&](std::int64_t first, std::int64_t end) {
    std::vector<typename T::Stored> operands(readings.size() * kBlockSize);
    std::vector<T> results(std::min(kBlockSize, end - first));
    const auto compute = [&](Run run) {
      for (std::size_t i = 0; i < readings.size(); ++i) {
        pass.loadWalk(i, readings[i].walk, 0, run.offset,
                      std::span(operands).subspan(i * kBlockSize, run.count), readings[i].absent);
      }
      formula(run, operands.data(), results.data());
      pass.store(0, run, results.data());
    };
    for (; first < end; first += kBlockSize) {
      const Run block = {first, std::min(kBlockSize, end - first)};
      constexpr std::int64_t kAloneCost = 16;  // Of an element, over its cost in a whole block.
      if (!pass.wantsAny(block)) continue;
      if (pass.countWanted(block) * kAloneCost >= block.count) {
        compute(block);
        continue;
      }
      for (std::int64_t i = 0; i < block.count; ++i) {
        if (pass.wants(block[i])) compute({block[i], 1});
      }
    }
  });
}

template <class T, class Formula, std::size_t... Input>
NNCONFORM_WIDE_LOOP void mapWholeBlock(Formula formula, const typename T::Stored* operands,
                                       std::int64_t count, T* __restrict results,
                                       std::index_sequence<Input...> /*inputs*/) {
  for (std::int64_t i = 0; i < count; ++i)
    results[i] = formula(T(operands[Input * kBlockSize + i])...);
}

/// Applies `formula` to an element of each of the first `Inputs` inputs.
template <std::size_t Inputs, class T, class Formula>
void mapElements(Pass<T>& pass, const Readings& readings, Formula formula) {
  forEachBlock<T>(pass, readings, [&](Run run, const T::Stored* operands, T* results) {
    constexpr auto kInputs = std::make_index_sequence<Inputs>();
    if constexpr (Vectorizes<T>) {
      mapWholeBlock(formula, operands, run.count, results, kInputs);
    } else {
      [&]<std::size_t... Input>(std::index_sequence<Input...>) {
        for (std::int64_t i = 0; i < run.count; ++i) {
          if (pass.wants(run[i])) results[i] = formula(T(operands[Input * kBlockSize + i])...);
        }
      }(kInputs);
    }
  });
}

template <class Result, class... Parameters>
constexpr std::size_t arity(Result (* /*function*/)(Parameters...)) {
  return sizeof...(Parameters);
}

template <class T, class Struct, class Member>
T optionAt(const Pass<T>& pass, Member Struct::* member) {
  return pass.option(pass.template options<Struct>().*member);
}

/// The definition that applies `Formula` to the broadcast inputs, and then to some options.
template <auto Formula, auto... Members>
inline constexpr auto elementwise = []<class T>(Pass<T>& pass) {
  [&](const auto... options) {
    mapElements<arity(Formula) - sizeof...(Members)>(
        pass, broadcasting(pass), [=](const auto&... x) { return Formula(x..., options...); });
  }(optionAt(pass, Members)...);
};

}  // namespace nnconform::reference
