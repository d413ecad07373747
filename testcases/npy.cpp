#include "testcases/npy.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <fstream>

#include "opset/file.h"
#include "opset/json.h"
#include "opset/require.h"

namespace nnconform {
namespace {

/// NumPy itself refuses a longer header.
constexpr std::uint32_t kLongestNpyHeader = 10000;
constexpr std::array<std::string_view, kDataTypeNames.size()> kNpyTypes = {
    "f4", "f2", "i8", "u8", "i4", "u4", "i1", "u1", "i1", "u1"};

struct NpyHeader {
  std::string dtype;  ///< Such as "<f4".
  Shape shape;
  bool isColumnMajor = false;

  /// Without the byte order. A boolean is read as a byte.
  std::string code() const { return dtype == "|b1" ? "u1" : dtype.substr(dtype.empty() ? 0 : 1); }
};

/// The header's Python dictionary, with no spaces and one kind of quote.
std::string readNpyDictionary(std::istream& in) {
  std::array<char, 8> start = {};
  in.read(start.data(), start.size());
  if (std::string_view(start.data(), 6) != "\x93NUMPY") {
    fail(ErrorKind::BadFile, "this is not a .npy file");
  }
  const int version = static_cast<unsigned char>(start[6]);
  if (version < 1 || version > 3) {
    fail(ErrorKind::BadFile, "the .npy version is {}, and 1 to 3 are known", version);
  }
  std::uint32_t length = 0;
  in.read(reinterpret_cast<char*>(&length), version == 1 ? 2 : 4);
  std::string header(std::min(length, kLongestNpyHeader), ' ');
  if (length > kLongestNpyHeader || !in.read(header.data(), std::ssize(header))) {
    fail(ErrorKind::BadFile, "the header is cut short, or is over {} bytes", kLongestNpyHeader);
  }
  std::erase(header, ' ');
  std::ranges::replace(header, '"', '\'');
  return header;
}

/// What follows `opening` in the header's Python dictionary, up to one of `closers`.
std::string_view npyValue(std::string_view header, std::string_view opening,
                          std::string_view closers) {
  const std::size_t at = header.find(opening);
  if (at == std::string_view::npos) fail(ErrorKind::BadFile, "the header lacks {}", opening);
  header.remove_prefix(at + opening.size());
  return header.substr(0, header.find_first_of(closers));
}

Shape parseNpyShape(std::string_view text) {
  Shape shape;
  while (!text.empty()) {
    const std::size_t comma = std::min(text.find(','), text.size() - 1);
    const std::string_view item = text.substr(0, comma + 1);
    if (std::from_chars(item.data(), item.data() + item.size(), shape.emplace_back()).ec !=
        std::errc{}) {
      fail(ErrorKind::BadFile, "the shape holds {}, which is not a size", excerpt(text));
    }
    text.remove_prefix(comma + 1);
  }
  return shape;
}

/// Leaves `in` at the first element.
NpyHeader readNpyHeader(std::istream& in) {
  const std::string dictionary = readNpyDictionary(in);
  NpyHeader header = {std::string(npyValue(dictionary, "'descr':'", "'")),
                      parseNpyShape(npyValue(dictionary, "'shape':(", ")"))};
  header.isColumnMajor = dictionary.find("'fortran_order':True") != std::string::npos;
  return header;
}

Descriptor describeNpy(const NpyHeader& header) {
  const auto* const found = std::ranges::find(kNpyTypes, header.code());
  if (found == kNpyTypes.end()) {
    fail(ErrorKind::BadFile, "the dtype is {}, which WebNN does not have", excerpt(header.dtype));
  }
  Descriptor descriptor = {static_cast<DataType>(found - kNpyTypes.begin()), header.shape};
  validate(descriptor);
  return descriptor;
}

void requireMatch(const NpyHeader& header, std::int64_t dataBytes, const Descriptor& descriptor) {
  const std::string_view wanted = kNpyTypes.at(static_cast<std::size_t>(descriptor.dataType));
  if (header.code() != wanted) {
    fail(ErrorKind::BadFile, "the dtype is {}, and {} needs \"<{}\"", excerpt(header.dtype),
         name(descriptor.dataType), wanted);
  }
  if (header.shape != descriptor.shape && header.shape != Shape{descriptor.elementCount()}) {
    fail(ErrorKind::BadFile, "the shape is {}, and the descriptor's is {}", header.shape,
         descriptor.shape);
  }
  if (dataBytes != descriptor.byteLength()) {
    fail(ErrorKind::BadFile, "there are {} bytes of data, and {} takes {}", dataBytes,
         toString(descriptor), descriptor.byteLength());
  }
}

/// Checks a file against `wanted`, or else against its own header, and gives
/// `use(stream, header, descriptor)` with the stream at the first element.
template <class Use>
auto withNpy(const std::filesystem::path& file, const Descriptor* wanted, const Use& use) {
  // This comes first because it refuses a pipe, which could block when it is opened.
  std::error_code error;
  const auto size = static_cast<std::int64_t>(std::filesystem::file_size(file, error));
  if (error) fail(ErrorKind::BadFile, "cannot read {}: {}", file.string(), error.message());
  std::ifstream in = openFile(file);
  try {
    const NpyHeader header = readNpyHeader(in);
    const Descriptor descriptor = wanted != nullptr ? *wanted : describeNpy(header);
    requireMatch(header, size - in.tellg(), descriptor);
    return use(in, header, descriptor);
  } catch (const Error& fault) {
    fail(ErrorKind::BadFile, "{}: {}", file.string(), fault.what());
  }
}

Tensor fromColumnMajor(const Tensor& stored) {
  Tensor result(stored.descriptor());
  const std::int64_t width = byteSize(stored.dataType());
  for (std::int64_t from = 0; from < stored.size(); ++from) {
    std::int64_t to = 0;
    std::int64_t rest = from;
    for (const std::int64_t dimension : stored.shape()) {
      to = to * dimension + rest % dimension;
      rest /= dimension;
    }
    std::memcpy(&result.bytes()[to * width], &stored.bytes()[from * width], width);
  }
  return result;
}

Tensor readNpyValues(std::istream& in, const NpyHeader& header, const Descriptor& descriptor) {
  Tensor tensor(descriptor);
  const std::span<char> bytes = tensor.elements<char>();
  if (!in.read(bytes.data(), std::ssize(bytes))) fail(ErrorKind::BadFile, "reading failed");
  const DataType type = descriptor.dataType;
  if (header.dtype.starts_with('>')) {
    for (auto element = bytes.begin(); element != bytes.end(); element += byteSize(type)) {
      std::reverse(element, element + byteSize(type));
    }
  }
  if (kFourBitIntegers.contains(type)) {
    for (std::int64_t i = 0; i < tensor.size(); ++i) {
      if (tensor.get(i) >= lowest(type) && tensor.get(i) <= highest(type)) continue;
      fail(ErrorKind::BadFile, "element {} is {}, which is not {}", i, tensor.get(i), name(type));
    }
  }
  if (header.isColumnMajor && header.shape.size() > 1) return fromColumnMajor(tensor);
  return tensor;
}

}  // namespace

void checkNpy(const std::filesystem::path& file, const Descriptor& descriptor) {
  withNpy(file, &descriptor, [](const auto&...) {});
}

Tensor readNpy(const std::filesystem::path& file, const Descriptor& descriptor) {
  return withNpy(file, &descriptor, readNpyValues);
}

Tensor readNpy(const std::filesystem::path& file) { return withNpy(file, nullptr, readNpyValues); }

void writeNpy(const std::filesystem::path& file, const Tensor& tensor) {
  constexpr std::string_view kVersion1("\x93NUMPY\x01\x00", 8);
  constexpr std::size_t kAlignment = 64;
  std::string header =
      fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({}{})}}",
                  kNpyTypes.at(static_cast<std::size_t>(tensor.dataType())),
                  fmt::join(tensor.shape(), ", "), tensor.shape().size() == 1 ? "," : "");
  const std::size_t used = kVersion1.size() + sizeof(std::uint16_t) + header.size();
  header.append(kAlignment - 1 - used % kAlignment, ' ').push_back('\n');
  writeFile(file, [&](std::ostream& out) {
    out << kVersion1 << static_cast<char>(header.size()) << static_cast<char>(header.size() >> 8)
        << header;
    out.write(tensor.elements<char>().data(), std::ssize(tensor.bytes()));
  });
}

TensorStore npyStoreBeside(const std::filesystem::path& caseFile) {
  if (isStream(caseFile)) return nullptr;
  return [caseFile](const Tensor& tensor) {
    const std::span bytes = tensor.elements<char>();
    std::string name =
        fmt::format("{}.tensors/{}-{}-{:016x}.npy", caseFile.stem().string(),
                    nnconform::name(tensor.dataType()), fmt::join(tensor.shape(), "x"),
                    std::hash<std::string_view>()({bytes.data(), bytes.size()}));
    writeNpy(caseFile.parent_path() / name, tensor);
    return name;
  };
}

}  // namespace nnconform
