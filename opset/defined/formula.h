#pragma once

// The expressions with which a definition works out shapes and options: a small part of JavaScript.
// docs/specification-authors.md lists it.

#include <map>
#include <string>
#include <string_view>

#include "opset/json.h"

namespace nnconform {

using Variables = std::map<std::string, Json, std::less<>>;

/// Nearly anything of null is null, so a formula may mention an operand that was left out. Throws
/// `BadFile` for bad syntax, an unknown name or a value of the wrong kind.
Json evaluateFormula(std::string_view text, const Variables& variables);

/// `json`, with each string that starts with "$" replaced by the value of the rest.
Json withFormulasEvaluated(const Json& json, const Variables& variables);

/// All but null, false, 0 and "".
bool isTruthy(const Json& value);

}  // namespace nnconform
