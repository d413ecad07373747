#include "opset/onnx/element_type.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "opset/onnx/checks.h"

namespace nnconform::onnx {
namespace {

constexpr std::array<std::string_view, 27> kElementTypeNames = {
    "undefined",      "float32",  "uint8",        "int8",           "uint16",
    "int16",          "int32",    "int64",        "string",         "bool",
    "float16",        "float64",  "uint32",       "uint64",         "complex64",
    "complex128",     "bfloat16", "float8e4m3fn", "float8e4m3fnuz", "float8e5m2",
    "float8e5m2fnuz", "uint4",    "int4",         "float4e2m1",     "float8e8m0",
    "uint2",          "int2"};

}  // namespace

ElementType elementType(DataType type) {
  return static_cast<ElementType>(std::ranges::find(kElementTypeNames, name(type)) -
                                  kElementTypeNames.begin());
}

std::string elementTypeName(std::int64_t type) {
  if (type >= 0 && type < std::ssize(kElementTypeNames)) {
    return std::string(kElementTypeNames[type]);
  }
  return "element type " + std::to_string(type);
}

DataType dataType(std::int64_t type) {
  if (type == kBool) return DataType::Uint8;
  const auto* const found = std::ranges::find(kDataTypeNames, elementTypeName(type));
  refuseUnless(found != kDataTypeNames.end(), "WebNN has no {}", elementTypeName(type));
  return static_cast<DataType>(found - kDataTypeNames.begin());
}

std::int64_t packedLength(const Descriptor& descriptor) {
  return kFourBitIntegers.contains(descriptor.dataType) ? (descriptor.elementCount() + 1) / 2
                                                        : descriptor.byteLength();
}

void pack(DataType type, std::span<const std::byte> elements, std::byte* packed) {
  if (!kFourBitIntegers.contains(type)) {
    std::ranges::copy(elements, packed);
    return;
  }
  for (std::size_t i = 0; i < elements.size(); i += 2) {
    const std::byte second = i + 1 < elements.size() ? elements[i + 1] : std::byte{};
    packed[i / 2] = (elements[i] & std::byte{0xf}) | second << 4;
  }
}

void unpack(DataType type, const std::byte* packed, std::span<std::byte> elements) {
  if (!kFourBitIntegers.contains(type)) {
    std::copy_n(packed, elements.size(), elements.begin());
    return;
  }
  const int sign = type == DataType::Int4 ? 8 : 0;
  for (std::size_t i = 0; i < elements.size(); ++i) {
    const int half = std::to_integer<int>(packed[i / 2] >> (i % 2 * 4)) & 0xf;
    elements[i] = static_cast<std::byte>((half ^ sign) - sign);
  }
}

}  // namespace nnconform::onnx
