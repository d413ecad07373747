#pragma once

// Cases as conformance tests of web-platform-tests, which run under its webnn/resources/utils.js.

#include <optional>
#include <span>
#include <string>

#include "testcases/case.h"

namespace nnconform {

/// One item of a test table. The case must have inputs, expected values and a tolerance. Throws
/// `NotSupportedError` if WPT's helpers would misread the case or fail a right answer.
std::string wptTest(const Case& testCase);

/// The text of an `.https.any.js` file, for a folder beside `conformance_tests`.
std::string wptFile(const std::string& title, std::span<const std::string> tests);

}  // namespace nnconform
