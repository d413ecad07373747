#include "opset/onnx/tensor_proto.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <fstream>

#include <onnx/onnx_pb.h>

#include "opset/file.h"
#include "opset/onnx/checks.h"
#include "opset/onnx/element_type.h"

namespace nnconform::onnx {
namespace {

namespace fs = std::filesystem;

void expectLength(const Descriptor& descriptor, std::int64_t length) {
  expect(length == packedLength(descriptor), "{} takes {} bytes, and there are {}",
         toString(descriptor), packedLength(descriptor), length);
}

Tensor fromPacked(const Descriptor& descriptor, std::string_view bytes) {
  expectLength(descriptor, std::ssize(bytes));
  Tensor tensor(descriptor);
  unpack(descriptor.dataType, reinterpret_cast<const std::byte*>(bytes.data()), tensor.bytes());
  return tensor;
}

/// Each item of a typed field holds one element, or two four-bit ones, in its low bytes.
template <class Field>
Tensor fromField(const Descriptor& descriptor, const Field& items) {
  const std::int64_t size = byteSize(descriptor.dataType);
  std::string bytes(items.size() * size, '\0');
  for (int i = 0; i < items.size(); ++i) std::memcpy(&bytes[i * size], &items[i], size);
  return fromPacked(descriptor, bytes);
}

std::int64_t parseByteCount(const proto::StringStringEntryProto& entry) {
  std::int64_t count = -1;
  const char* const end = entry.value().data() + entry.value().size();
  expect(std::from_chars(entry.value().data(), end, count).ptr == end && count >= 0,
         "the external data's {} is '{}', and must be a number of bytes", entry.key(),
         entry.value());
  return count;
}

Tensor fromExternalFile(const Descriptor& descriptor, const proto::TensorProto& message,
                        const fs::path& folder) {
  std::string location;
  std::int64_t offset = 0;
  for (const auto& entry : message.external_data()) {
    if (entry.key() == "location") location = entry.value();
    if (entry.key() == "offset") offset = parseByteCount(entry);
    if (entry.key() == "length") expectLength(descriptor, parseByteCount(entry));
  }
  const fs::path file = fileWithin(folder, location);
  expect(fs::is_regular_file(file), "the external data '{}' is missing", location);
  const std::int64_t length = packedLength(descriptor);
  expect(length <= static_cast<std::int64_t>(fs::file_size(file)) - offset,
         "the external data '{}' is cut off: {} bytes are needed from offset {}", location, length,
         offset);
  Tensor tensor(descriptor);
  const std::span packed = tensor.bytes().first(length);
  std::ifstream stream = openFile(file);
  stream.seekg(offset).read(reinterpret_cast<char*>(packed.data()), length);
  expect(stream.good(), "cannot read the external data '{}'", location);
  if (length != descriptor.byteLength()) {
    unpack(descriptor.dataType, std::vector(packed.begin(), packed.end()).data(), tensor.bytes());
  }
  return tensor;
}

}  // namespace

std::optional<Tensor> readTensor(const proto::TensorProto& message, const fs::path& folder) {
  const Shape shape(message.dims().begin(), message.dims().end());
  expect(std::ranges::all_of(shape, [](std::int64_t size) { return size >= 0; }),
         "the shape {} has a negative size", shape);
  if (std::ranges::count(shape, 0) != 0) return std::nullopt;
  const Descriptor descriptor = {dataType(message.data_type()), shape};
  try {
    validate(descriptor);
  } catch (const Error& error) {
    throw Error(ErrorKind::NotSupportedError, error.what());
  }
  if (message.data_location() == proto::TensorProto::EXTERNAL) {
    return fromExternalFile(descriptor, message, folder);
  }
  if (message.has_raw_data()) return fromPacked(descriptor, message.raw_data());
  switch (descriptor.dataType) {
    case DataType::Float32:
      return fromField(descriptor, message.float_data());
    case DataType::Int64:
      return fromField(descriptor, message.int64_data());
    case DataType::Uint32:
    case DataType::Uint64:
      return fromField(descriptor, message.uint64_data());
    default:
      return fromField(descriptor, message.int32_data());
  }
}

void writeTensor(const Tensor& tensor, const Shape& shape, const std::string& name,
                 proto::TensorProto& message) {
  message.set_name(name);
  message.set_data_type(elementType(tensor.dataType()));
  message.mutable_dims()->Assign(shape.begin(), shape.end());
  std::string& raw = *message.mutable_raw_data();
  raw.resize(packedLength(tensor.descriptor()));
  pack(tensor.dataType(), tensor.bytes(), reinterpret_cast<std::byte*>(raw.data()));
}

}  // namespace nnconform::onnx
