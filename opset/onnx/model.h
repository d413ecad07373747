#pragma once

// Loading an ONNX model as a graph. docs/models.md lists the operators.

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "opset/graph.h"

namespace onnx {
class ModelProto;
}

namespace nnconform {

inline constexpr std::int64_t kNewestOnnxOpset = 27;

inline constexpr std::string_view kNotATensor = "not a tensor";

struct ModelPort {
  std::string name;
  std::string type;  ///< Such as "float32" or "bool", or `kNotATensor`.
  /// Each a size, or the name of a symbolic one. One that the model does not name is "PORT:AXIS".
  std::vector<std::string> dimensions;
};

/// What a model says about itself.
struct ModelSummary {
  std::string name;
  std::string producer;
  std::int64_t irVersion = 0;
  std::int64_t modelVersion = 0;
  std::map<std::string, std::int64_t> opsets;  ///< By domain.
  std::vector<ModelPort> inputs;               ///< Without those that have an initializer.
  std::vector<ModelPort> outputs;
  std::map<std::string, std::int64_t> operators;  ///< How often the main graph uses each.
};

struct ImportOptions {
  /// Sizes for symbolic dimensions, by name.
  std::map<std::string, std::int64_t> dimensions;
  /// The values of inputs, by name. They fix those inputs' dimensions, and each one that WebNN
  /// needs at build time, such as a new shape, becomes a constant.
  std::map<std::string, std::shared_ptr<const Tensor>> inputs;
  /// Whether those values must fit the declared inputs. In some of ONNX's own tests they do not.
  bool checksInputs = true;
  /// The most nodes, counting each call of a function's, and the most operators made of them.
  std::size_t maxNodes = kMaxOperators;
  /// The most memory that constants may take which the model's files do not hold.
  std::int64_t maxGeneratedBytes = std::int64_t{1} << 32;
};

class OnnxModel {
 public:
  /// Throws `BadFile` unless the file holds a whole model.
  explicit OnnxModel(std::filesystem::path file);
  ~OnnxModel();

  ModelSummary summary() const;
  /// The files in the model's folder that hold its external data.
  std::vector<std::filesystem::path> externalFiles() const;
  /// The symbolic dimensions of the inputs to which the options give no size.
  std::vector<std::string> unknownDimensions(const ImportOptions& options) const;

  /// Throws `NotSupportedError` with a list of everything that WebNN cannot express, and `BadFile`
  /// if the model is malformed or a symbolic dimension has no size.
  Graph toGraph(const ImportOptions& options = {}) const;

 private:
  std::filesystem::path file_;
  std::unique_ptr<::onnx::ModelProto> model_;
};

/// Reads a serialized `TensorProto`. Throws `NotSupportedError` if WebNN has no such tensor.
Tensor readOnnxTensor(const std::filesystem::path& file);

/// The operators of ONNX's own domain that can be loaded, in alphabetical order.
std::vector<std::string> loadableOnnxOperators();

}  // namespace nnconform
