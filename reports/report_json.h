#pragma once

#include <filesystem>
#include <iosfwd>

#include "opset/json.h"
#include "reports/report.h"

namespace nnconform {

inline constexpr int kReportVersion = 1;

/// Prints a result on each line, so that two files compare well as text.
void writeJson(std::ostream& out, const Report& report);

/// The same with only what a baseline needs, which changes only when a status does.
void writeBaseline(std::ostream& out, const Report& report);

/// Reads either. Throws `BadFile`, naming the file and the place.
Report readReport(const std::filesystem::path& file);

// The parts, for formats that hold them.

/// All but the results.
Json writeHeading(const Report& report);
Report readHeading(const Json& json);
Json writeResult(const Result& result);
Result readResult(const Json& json);
Json writeDevices(const std::vector<Device>& devices);
std::vector<Device> readDevices(const Json& json);

/// JSON on one line. A byte that is not UTF-8 becomes U+FFFD.
std::string jsonLine(const Json& json);

}  // namespace nnconform
