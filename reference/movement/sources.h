#pragma once

#include <optional>

#include "opset/tensor.h"
#include "reference/loops/pass.h"

namespace nnconform::reference {

/// Whether a copy's second input holds indices.
bool takesIndices(const Node& node);

/// Where each result of a copy comes from, for values that no tensor can hold, such as ranges.
class Sources {
 public:
  struct Element {
    std::size_t input;
    std::int64_t element;

    friend bool operator==(const Element&, const Element&) = default;
  };

  /// Moves the elements' numbers in their place. `indices` is null unless the node takes them.
  Sources(const Site& site, const Tensor* indices);

  /// Nothing for a result that is `fill()`.
  std::optional<Element> of(std::size_t output, std::int64_t element) const;
  /// Not yet cast to the data type.
  Number fill() const { return fill_; }

 private:
  Ints firsts_;  ///< The number of each input's first element. A fill is 0.
  std::vector<Tensor> moved_;
  Number fill_ = 0;
};

}  // namespace nnconform::reference
