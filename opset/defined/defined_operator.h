#pragma once

// Operators that an author defines as JSON graphs. docs/specification-authors.md has the format.

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "opset/builder.h"

namespace nnconform {

inline constexpr int kDefinitionVersion = 1;

/// A draft, which is a new operator, or an override, which gives another meaning to one that
/// exists and keeps its operands, options and validation.
struct DefinedOperator {
  const Operator* op = nullptr;  ///< `findOperator` finds a draft's too.
  bool isDraft = false;
  std::string file;
  std::string description;
  std::string source;  ///< The file's JSON on one line. It is empty if there is no file.
  /// Builds the results of a valid call. Throws a `TypeError` if a step is not valid.
  std::function<std::vector<Operand>(const Call&)> expand;
};

/// Definitions in order. The steps of each mean what the earlier ones say.
class DefinedOperators {
 public:
  /// Throws `BadFile`, naming the file and the place.
  void read(const std::filesystem::path& file);
  /// The same for text that stands for `file`.
  void read(std::string_view text, const std::string& file);
  void add(DefinedOperator definition) { all_.push_back(std::move(definition)); }

  const std::vector<DefinedOperator>& all() const { return all_; }
  /// The last definition of an operator, or null.
  const DefinedOperator* find(std::string_view name) const;
  /// Whether an operator is defined, or is a sequence of cells that are.
  bool affects(std::string_view name) const;
  bool affects(const Graph& graph) const;

  /// The graph with built-in operators in place of the defined ones. It may need fewer inputs.
  /// Throws `NotSupportedError` where an override does not build, or gives other descriptors.
  Graph expand(Graph graph) const;

 private:
  std::vector<DefinedOperator> all_;
};

/// Those of the inputs of `written` that `expansion` needs, in its order.
std::vector<Tensor> inputsOfExpansion(const Graph& expansion, const Graph& written,
                                      std::span<const Tensor> inputs);

}  // namespace nnconform
