#pragma once

// What every format says about a run, as plain text.

#include <string>
#include <vector>

#include "reports/report.h"
#include "reports/table.h"

namespace nnconform {

/// Such as "1 case" or "3 cases".
std::string counted(std::int64_t count, std::string_view noun);

/// Such as "cpu (AVX2)".
std::string describe(const std::vector<Device>& devices);

/// Its name, version and devices.
std::string describe(const BackendRecord& backend);

/// Whose rule a failure breaks, or nothing if the status is not a matter of rules.
std::string_view describeRule(const Result& result);

/// Such as "fail" or "unsupported, regressed".
std::string describeStatus(const Result& result);

/// The lines that explain a result: why, the worst elements, whose rule, and the worker's log.
/// They are printable.
std::vector<std::string> explainResult(const Result& result);

/// Such as "2367 cases of wpt/, profile default".
std::string describeRun(const Report& report);

/// A row for each backend, with its counts and how far it conforms.
Table conformanceTable(const Report& report);

/// A row for each operator that has a failure, with a column for each backend.
Table failingOperatorsTable(const Report& report);

/// What qualifies those tables: absent backends, claims, flakes, and the baseline.
std::vector<std::string> remarks(const Report& report);

/// One sentence, which agrees with the exit status.
std::string conclusion(const Report& report);

}  // namespace nnconform
