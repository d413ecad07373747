#pragma once

#include <set>
#include <string>
#include <vector>

#include "opset/builder.h"
#include "opset/json.h"

namespace nnconform {

/// The "operators" and "outputs" of a definition.
class DefinitionSteps {
 public:
  /// Checks all that does not depend on a call of `op`. The steps may use `earlierDrafts`.
  DefinitionSteps(const Json& definition, const Operator& op,
                  std::set<std::string_view> earlierDrafts);

  /// Adds them to the builder of a call's inputs, and gives the outputs.
  std::vector<Operand> build(const Call& call) const;

 private:
  Json steps_;
  Json outputs_;
  std::set<std::string_view> earlierDrafts_;
};

}  // namespace nnconform
