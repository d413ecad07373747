#pragma once

// Reading a tensor's elements as a number type stores them.

#include <memory>
#include <type_traits>

#include "opset/tensor.h"
#include "reference/loops/pass.h"
#include "reference/loops/wide.h"

namespace nnconform::reference {

template <class Stored, class Element>
Stored widen(Element element) {
  if constexpr (std::is_same_v<Element, Float16>) {
    return static_cast<Stored>(static_cast<double>(element));
  } else {
    return static_cast<Stored>(element);
  }
}

/// An element of a float tensor, or a near value for a 64-bit integer.
inline double valueAt(const Tensor& tensor, std::int64_t element) {
  return withElementType(tensor.dataType(),
                         [&]<class E>(E) { return widen<double>(tensor.elements<E>()[element]); });
}

template <class Stored, class Element>
NNCONFORM_WIDE_LOOP void widenAll(const Element* source, std::int64_t count, Stored* elements) {
  for (std::int64_t i = 0; i < count; ++i) elements[i] = widen<Stored>(source[i]);
}

template <class Stored>
void loadRun(const Tensor& tensor, Run run, Stored* elements) {
  withElementType(tensor.dataType(), [&]<class Element>(Element) {
    const Element* const source = tensor.elements<Element>().data() + run.offset;
    if (run.stride == 1) {
      widenAll(source, run.count, elements);
    } else if (run.stride == 0) {
      std::fill_n(elements, run.count, widen<Stored>(*source));
    } else {
      for (std::int64_t i = 0; i < run.count; ++i)
        elements[i] = widen<Stored>(source[i * run.stride]);
    }
  });
}

template <class Stored>
void loadOffsets(const Tensor& tensor, std::span<const std::int64_t> offsets, Stored* elements) {
  withElementType(tensor.dataType(), [&]<class Element>(Element) {
    const Element* const source = tensor.elements<Element>().data();
    for (const std::int64_t offset : offsets) {
      *elements++ = offset == kPadding ? Stored{0} : widen<Stored>(source[offset]);
    }
  });
}

/// A pointer that does not own its object.
template <class T>
std::shared_ptr<T> borrowed(T& object) {
  return {std::shared_ptr<void>(), &object};
}

template <class List>
auto pointersTo(List& items) {
  std::vector<decltype(&items[0])> pointers;
  pointers.reserve(items.size());
  for (auto& item : items) pointers.push_back(&item);
  return pointers;
}

/// A node's inputs, where an absent one is null, and its outputs.
struct NodeTensors {
  std::vector<const Tensor*> inputs;
  std::vector<Tensor*> outputs;
};

/// A pass that reads its operands from tensors.
template <class T>
class TensorPass : public Pass<T> {
 public:
  using Stored = T::Stored;

  TensorPass(const Site& site, const NodeTensors& nodeTensors)
      : Pass<T>(site), tensors(nodeTensors) {}

  void load(std::size_t input, Run run, Stored* elements) const override {
    loadRun(*tensors.inputs[input], run, elements);
  }
  void gather(std::size_t input, std::span<const std::int64_t> offsets,
              Stored* elements) const override {
    loadOffsets(*tensors.inputs[input], offsets, elements);
  }
  T option(Number value) const override {
    return static_cast<Stored>(castNumber(value, this->inputType()));
  }

  const NodeTensors& tensors;
};

}  // namespace nnconform::reference
