#pragma once

// Changing bytes seldom leaves a file well formed, so these change what it says. `donor` is another
// file to borrow from, or the same one. They give nothing unless both parse.

#include <optional>
#include <string>
#include <string_view>

#include "testcases/random.h"

namespace nnconform::fuzzer {

std::optional<std::string> mutateJson(std::string_view file, std::string_view donor,
                                      Random& random);
std::optional<std::string> mutateModel(std::string_view file, std::string_view donor,
                                       Random& random);

}  // namespace nnconform::fuzzer
