#pragma once

#include <algorithm>
#include <cstring>
#include <map>
#include <numeric>
#include <span>
#include <string_view>

#include "opset/graph.h"
#include "reference/loops/parallel.h"
#include "reference/loops/walk.h"
#include "reference/numbers/terms.h"

namespace nnconform::reference {

/// 1 for each element of an output that is wanted, and 0 for the others. Empty stands for all of
/// them.
using Mask = std::span<const std::uint8_t>;

/// A node in its graph, and which elements of its outputs are wanted.
struct Site {
  const Graph& graph;
  const Node& node;
  Mask wanted;

  const Shape& inputShape(std::size_t input) const {
    return graph.descriptor(node.inputs[input]).shape;
  }
  const Shape& outputShape() const { return graph.descriptor(node.outputs.front()).shape; }
  DataType inputType() const { return graph.descriptor(node.inputs.front()).dataType; }
  DataType outputType() const { return graph.descriptor(node.outputs.front()).dataType; }
  template <class Struct>
  const Struct& options() const {
    return node.options.as<Struct>();
  }

  bool wants(std::int64_t element) const { return wanted.empty() || wanted[element] != 0; }
  bool wantsAny(Run run) const {
    if (wanted.empty() || run.stride != 1) return countWanted(run) > 0;
    return std::memchr(&wanted[run.offset], 1, run.count) != nullptr;
  }
  std::int64_t countWanted(Run run) const {
    if (wanted.empty()) return run.count;
    const std::uint8_t* const first = &wanted[run.offset];
    if (run.stride == 1) return std::accumulate(first, first + run.count, std::uint32_t{0});
    std::int64_t count = 0;
    for (std::int64_t i = 0; i < run.count; ++i) count += first[i * run.stride];
    return count;
  }
};

/// A number type without branches. Computing a whole run is quicker than picking elements from it.
template <class T>
concept Vectorizes = T::kVectorizes;

/// An offset that stands for a cell of padding.
inline constexpr std::int64_t kPadding = -1;

/// One evaluation of one node in the number type T. It says where operands come from and what
/// becomes of results; the loops say which go together, and the definitions how.
template <class T>
class Pass : public Site {
 public:
  using Stored = T::Stored;

  explicit Pass(const Site& site) : Site(site) {}
  virtual ~Pass() = default;

  virtual void load(std::size_t input, Run run, Stored* elements) const = 0;
  /// Padding is loaded as 0.
  virtual void gather(std::size_t input, std::span<const std::int64_t> offsets,
                      Stored* elements) const = 0;
  /// Ignores the results that are not wanted. Threads may store different elements at once.
  virtual void store(std::size_t output, Run run, const T* results) = 0;
  /// A numeric option, cast to the type of the input.
  virtual T option(Number value) const = 0;
  /// `inParallel`, with each thread prepared for T's arithmetic.
  virtual void divide(std::int64_t count, std::int64_t cost, const Task& task) const {
    inParallel(count, cost, task);
  }
  /// The tensor that an input's elements are loaded from unchanged, or null.
  virtual const Tensor* findPlainTensor(std::size_t /*input*/) const { return nullptr; }
  /// Whether many dot products may be taken at once, which is quicker and less tight.
  virtual bool allowsBulk() const { return true; }

  /// For each output element of a product, the value that its accumulator may start from because a
  /// following operator is folded into it. It may be empty. Only the error models use it.
  std::span<const double> foldedAddends;

  /// Loads `elements.size()` positions of a walk from `first`, or `absent` if there is no input.
  void loadWalk(std::size_t input, const Walk& walk, std::int64_t base, std::int64_t first,
                std::span<Stored> elements, double absent = 0) const {
    if (!node.has(input)) {
      std::ranges::fill(elements, static_cast<Stored>(absent));
      return;
    }
    walk.forEachRun(base, first, std::ssize(elements),
                    [&](std::int64_t done, Run run) { load(input, run, &elements[done]); });
  }
};

/// What an absent scale and an absent bias stand for. Adding -0 changes nothing, not even a zero.
inline constexpr double kNoScale = 1;
inline constexpr double kNoBias = -0.0;

/// Each operator's definition in one number type.
template <class T>
using Definitions = std::map<std::string_view, void (*)(Pass<T>&)>;

}  // namespace nnconform::reference
