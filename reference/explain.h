#pragma once

// What an operator is, and what a profile allows it, in words.

#include <span>
#include <string>

#include "opset/defined/defined_operator.h"
#include "reference/profile.h"

namespace nnconform {

/// A few words on how far an operator's result may be off, such as "2 ULP + 1 ULP a term".
std::string describeAllowance(const Profile& profile, const Operator& op, DataType type);

/// Markdown on an operator's signature, definition and open corners, the specification's errors
/// about it, and its tolerance under each of the profiles.
std::string explain(const Operator& op, std::span<const Profile> profiles);

/// The same for an operator that an author has defined, with its steps.
std::string explain(const DefinedOperator& definition);

/// What stands before those in the operator reference.
std::string operatorReferencePreface();

}  // namespace nnconform
