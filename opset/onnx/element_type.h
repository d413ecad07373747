#pragma once

// How ONNX numbers its element types, and stores their elements.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "opset/descriptor.h"

namespace nnconform::onnx {

/// The values of `TensorProto.DataType`, which ONNX Runtime's C interface shares.
using ElementType = std::int32_t;
inline constexpr ElementType kBool = 9;

ElementType elementType(DataType type);

/// The data type that holds the elements, `uint8` for booleans. Throws `NotSupportedError` if WebNN
/// has none.
DataType dataType(std::int64_t type);

/// Such as "float32" or "bfloat16".
std::string elementTypeName(std::int64_t type);

/// A tensor's bytes in ONNX, where two four-bit elements share a byte, the first in its low half.
std::int64_t packedLength(const Descriptor& descriptor);
void pack(DataType type, std::span<const std::byte> elements, std::byte* packed);
void unpack(DataType type, const std::byte* packed, std::span<std::byte> elements);

}  // namespace nnconform::onnx
