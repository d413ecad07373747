#pragma once

// The files that commands write.

#include <filesystem>
#include <functional>
#include <iosfwd>
#include <span>
#include <string>
#include <vector>

#include "testcases/case.h"

namespace nnconform::cli {

/// Standard output, or standard error if one of `files` takes that.
std::ostream& streamBeside(const std::vector<std::string>& files);

using Printer = std::function<void(std::ostream&)>;

/// Writes the JSON to `jsonFile`, if there is one, and the summary to a stream that is not taken.
void writeFindings(const std::string& jsonFile, const Printer& json, const Printer& summary);

void writeCaseFile(const std::filesystem::path& file, std::span<const Case> cases);

}  // namespace nnconform::cli
