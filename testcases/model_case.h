#pragma once

// ONNX models and ONNX test folders as cases.

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "opset/onnx/model.h"
#include "testcases/case_file.h"

namespace nnconform {

/// How a model, which has no data of its own, becomes a case.
struct ModelSettings {
  std::map<std::string, std::int64_t> dimensions;
  /// `.npy` files, by the name of the input. The name may be empty if the model has only one.
  std::map<std::string, std::filesystem::path> inputs;
  /// For the other inputs.
  std::uint64_t seed = 0;
};

/// Reads the settings' files. Throws `BadFile` for one that is not for any input of the model.
ImportOptions importOptions(const ModelSummary& model, const ModelSettings& settings);

/// A folder with `model.onnx` and `test_data_set_0`.
bool isOnnxTestFolder(const std::filesystem::path& path);
/// Such a folder, or a file that is named `.onnx`.
bool isModel(const std::filesystem::path& path);

/// One case for a model, and one for each data set of a test folder. Where WebNN cannot express it,
/// a model throws `NotSupportedError` here, and a test does when it is loaded.
std::vector<CaseEntry> readModelCases(const std::filesystem::path& path,
                                      const ModelSettings& settings = {});

}  // namespace nnconform
