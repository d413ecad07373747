#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <string_view>
#include <vector>

#include "opset/float16.h"

namespace nnconform {

/// WebNN's eight data types, and the two four-bit ones as an extension for quantization.
/// A four-bit element takes a whole byte in memory.
enum class DataType : std::uint8_t {
  Float32,
  Float16,
  Int64,
  Uint64,
  Int32,
  Uint32,
  Int8,
  Uint8,
  Int4,
  Uint4,
};

inline constexpr std::array<std::string_view, 10> kDataTypeNames = {
    "float32", "float16", "int64", "uint64", "int32", "uint32", "int8", "uint8", "int4", "uint4"};

constexpr std::string_view name(DataType type) {
  return kDataTypeNames.at(static_cast<std::size_t>(type));
}

/// Throws a `TypeError` for an unknown name.
DataType parseDataType(std::string_view text);

/// Holds any element of any data type exactly. It is also WebNN's `MLNumber`.
using Number = long double;
static_assert(std::numeric_limits<Number>::digits >= 64, "a Number must hold any 64-bit integer");

/// Calls `visitor(T{})`, where T is the C++ type that stores an element of `type`.
template <class Visitor>
constexpr decltype(auto) withElementType(DataType type, Visitor&& visitor) {
  switch (type) {
    case DataType::Float32:
      return visitor(float{});
    case DataType::Float16:
      return visitor(Float16{});
    case DataType::Int64:
      return visitor(std::int64_t{});
    case DataType::Uint64:
      return visitor(std::uint64_t{});
    case DataType::Int32:
      return visitor(std::int32_t{});
    case DataType::Uint32:
      return visitor(std::uint32_t{});
    case DataType::Int8:
    case DataType::Int4:
      return visitor(std::int8_t{});
    default:
      return visitor(std::uint8_t{});
  }
}

constexpr std::int64_t byteSize(DataType type) {
  return withElementType(type, [](auto element) { return std::int64_t{sizeof element}; });
}

constexpr bool isFloat(DataType type) {
  return type == DataType::Float32 || type == DataType::Float16;
}

/// The least and the greatest finite value of a type.
Number lowest(DataType type);
Number highest(DataType type);

/// WebNN's cast of a number: ties to even, floats overflow to infinity, integers saturate, and NaN
/// becomes the integer 0.
Number castNumber(Number value, DataType type);

class DataTypeSet {
 public:
  constexpr DataTypeSet() = default;
  constexpr DataTypeSet(std::initializer_list<DataType> types) {
    for (const DataType type : types) bits_ |= 1U << static_cast<unsigned>(type);
  }

  constexpr bool contains(DataType type) const {
    return (bits_ >> static_cast<unsigned>(type) & 1U) != 0;
  }
  std::vector<DataType> members() const;
  std::vector<std::string_view> names() const;

  friend constexpr DataTypeSet operator|(DataTypeSet a, DataTypeSet b) {
    a.bits_ |= b.bits_;
    return a;
  }
  friend constexpr DataTypeSet operator&(DataTypeSet a, DataTypeSet b) {
    a.bits_ &= b.bits_;
    return a;
  }
  friend constexpr bool operator==(DataTypeSet, DataTypeSet) = default;

 private:
  unsigned bits_ = 0;
};

inline constexpr DataTypeSet kFloats = {DataType::Float32, DataType::Float16};
inline constexpr DataTypeSet kFloatsAndInt32 = kFloats | DataTypeSet{DataType::Int32};
inline constexpr DataTypeSet kFourBitIntegers = {DataType::Int4, DataType::Uint4};
inline constexpr DataTypeSet kEightBitIntegers = {DataType::Int8, DataType::Uint8};
inline constexpr DataTypeSet kWideIntegers = {DataType::Int64, DataType::Uint64, DataType::Int32,
                                              DataType::Uint32};
/// The specification's "any".
inline constexpr DataTypeSet kAnyType = kFloats | kWideIntegers | kEightBitIntegers;

}  // namespace nnconform
