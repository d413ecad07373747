#pragma once

#include <filesystem>
#include <span>

#include "reports/report.h"

namespace nnconform {

/// Throws `BadFile`, naming what differs, unless both are of the same cases, profile and backends.
void requireSameRun(const Report& a, const Report& b);

/// Joins the shards of one run. Throws `BadFile` if one is missing, repeated, unfinished or from
/// another run.
Report mergeShards(std::span<const std::filesystem::path> files);

/// Puts whole runs side by side, as for a report on backends that ran on different machines.
/// Throws `BadFile` if two have a backend of the same name.
Report combineRuns(std::span<const std::filesystem::path> files);

}  // namespace nnconform
