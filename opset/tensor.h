#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "opset/descriptor.h"

namespace nnconform {

/// A tensor's values in host memory: row-major and little-endian.
class Tensor {
 public:
  /// All zeros.
  explicit Tensor(Descriptor descriptor);
  /// One value for each element, or a single one for all. Each goes through `castNumber`.
  Tensor(Descriptor descriptor, const std::vector<Number>& values);

  const Descriptor& descriptor() const { return descriptor_; }
  DataType dataType() const { return descriptor_.dataType; }
  const Shape& shape() const { return descriptor_.shape; }
  std::int64_t size() const { return std::ssize(bytes_) / byteSize(dataType()); }

  std::span<std::byte> bytes() { return bytes_; }
  std::span<const std::byte> bytes() const { return bytes_; }

  /// The elements as T, which must have the size of the data type.
  template <class T>
  std::span<T> elements() {
    return {reinterpret_cast<T*>(bytes_.data()), bytes_.size() / sizeof(T)};
  }
  template <class T>
  std::span<const T> elements() const {
    return {reinterpret_cast<const T*>(bytes_.data()), bytes_.size() / sizeof(T)};
  }

  /// Access in any data type, for code that is not in a hurry. `set` applies `castNumber`.
  Number get(std::int64_t index) const;
  void set(std::int64_t index, Number value);
  std::vector<Number> values() const;

  /// Equal descriptors and equal bits.
  friend bool operator==(const Tensor& a, const Tensor& b);

 private:
  Descriptor descriptor_;
  std::vector<std::byte> bytes_;
};

}  // namespace nnconform
