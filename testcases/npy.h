#pragma once

// NumPy's .npy format, versions 1 to 3: either byte order, and C or Fortran order.

#include <filesystem>

#include "testcases/case_file.h"

namespace nnconform {

/// Throws `BadFile` unless the file holds exactly a tensor of this descriptor. A flat array of the
/// right length will do, and four-bit types are stored as int8 and uint8. It reads only the header.
void checkNpy(const std::filesystem::path& file, const Descriptor& descriptor);

/// Makes the same checks, and reads the values.
Tensor readNpy(const std::filesystem::path& file, const Descriptor& descriptor);

/// Reads a file in the data type and shape that it has.
Tensor readNpy(const std::filesystem::path& file);

void writeNpy(const std::filesystem::path& file, const Tensor& tensor);

/// Keeps the large tensors of the case file NAME.json in the folder NAME.tensors. A file is named
/// by its contents, so writing again never spoils an earlier case file. Null for a stream.
TensorStore npyStoreBeside(const std::filesystem::path& caseFile);

}  // namespace nnconform
