#include "opset/tensor.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <type_traits>
#include <utility>

#include "opset/require.h"

namespace nnconform {

static_assert(std::endian::native == std::endian::little, "tensors are exchanged as raw bytes");

Tensor::Tensor(Descriptor descriptor) : descriptor_(std::move(descriptor)) {
  validate(descriptor_);
  bytes_.resize(descriptor_.byteLength());
}

Tensor::Tensor(Descriptor descriptor, const std::vector<Number>& values)
    : Tensor(std::move(descriptor)) {
  require(values.size() == 1 || std::ssize(values) == size(), "{} needs 1 or {} values, not {}",
          toString(descriptor_), size(), values.size());
  for (std::int64_t i = 0; i < std::ssize(values); ++i) set(i, values[i]);
  if (values.size() == 1) {
    withElementType(dataType(), [&]<class T>(T) {
      const T value = elements<T>().front();
      std::ranges::fill(elements<T>(), value);
    });
  }
}

Number Tensor::get(std::int64_t index) const {
  return withElementType(dataType(), [&]<class T>(T) -> Number {
    const T element = elements<T>()[index];
    if constexpr (std::is_same_v<T, Float16>) {
      return static_cast<double>(element);
    } else {
      return element;
    }
  });
}

void Tensor::set(std::int64_t index, Number value) {
  withElementType(dataType(), [&]<class T>(T) {
    T& element = elements<T>()[index];
    if constexpr (std::is_integral_v<T>) {
      const bool fits = value >= lowest(dataType()) && value <= highest(dataType()) &&
                        static_cast<T>(value) == value;
      element = static_cast<T>(fits ? value : castNumber(value, dataType()));
    } else if constexpr (std::is_same_v<T, float>) {
      element = std::isnan(value) ? NAN : static_cast<float>(value);
    } else {
      const bool isDouble = static_cast<double>(value) == value;
      element = Float16(static_cast<double>(isDouble ? value : castNumber(value, dataType())));
    }
  });
}

std::vector<Number> Tensor::values() const {
  std::vector<Number> result(size());
  for (std::int64_t i = 0; i < size(); ++i) result[i] = get(i);
  return result;
}

bool operator==(const Tensor& a, const Tensor& b) {
  return a.descriptor_ == b.descriptor_ &&
         std::memcmp(a.bytes_.data(), b.bytes_.data(), a.bytes_.size()) == 0;
}

}  // namespace nnconform
