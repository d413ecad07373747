#include "opset/data_type.h"

#include <algorithm>
#include <cmath>

#include "opset/error.h"

namespace nnconform {
namespace {

/// Rounds to a whole number, ties to even, whatever the rounding mode is.
Number roundEven(Number value) { return value - std::remainder(value, Number{1}); }

Number roundToFloat(Number value, DataType type) {
  if (!std::isfinite(value) || value == 0) return value;
  const int fractionBits = type == DataType::Float32 ? 23 : 10;
  const int lowestExponent = type == DataType::Float32 ? -126 : -14;
  const int lastPlace = std::max(std::ilogb(value), lowestExponent) - fractionBits;
  const Number magnitude =
      std::abs(std::ldexp(roundEven(std::ldexp(value, -lastPlace)), lastPlace));
  return std::copysign(magnitude > highest(type) ? Number{INFINITY} : magnitude, value);
}

}  // namespace

DataType parseDataType(std::string_view text) {
  const auto* const found = std::ranges::find(kDataTypeNames, text);
  if (found == kDataTypeNames.end()) {
    throw Error(ErrorKind::TypeError, unknownName("data type", text, kDataTypeNames));
  }
  return static_cast<DataType>(found - kDataTypeNames.begin());
}

Number highest(DataType type) {
  static constexpr std::array<Number, kDataTypeNames.size()> kHighest = {
      std::numeric_limits<float>::max(),
      65504,
      INT64_MAX,
      UINT64_MAX,
      INT32_MAX,
      UINT32_MAX,
      INT8_MAX,
      UINT8_MAX,
      7,
      15};
  return kHighest.at(static_cast<std::size_t>(type));
}

Number lowest(DataType type) {
  if (isFloat(type)) return -highest(type);
  constexpr DataTypeSet kSigned = {DataType::Int64, DataType::Int32, DataType::Int8,
                                   DataType::Int4};
  return kSigned.contains(type) ? -highest(type) - 1 : 0;
}

Number castNumber(Number value, DataType type) {
  if (isFloat(type)) return roundToFloat(value, type);
  if (std::isnan(value)) return 0;
  const Number whole = roundEven(std::clamp(value, lowest(type), highest(type)));
  return whole == 0 ? 0 : whole;
}

std::vector<DataType> DataTypeSet::members() const {
  std::vector<DataType> types;
  for (std::size_t i = 0; i < kDataTypeNames.size(); ++i) {
    if (contains(static_cast<DataType>(i))) types.push_back(static_cast<DataType>(i));
  }
  return types;
}

std::vector<std::string_view> DataTypeSet::names() const {
  std::vector<std::string_view> result;
  for (const DataType type : members()) result.push_back(name(type));
  return result;
}

}  // namespace nnconform
