#pragma once

#include <iosfwd>

#include "reports/report.h"

namespace nnconform {

/// A summary for a pull request, short enough for a comment however many cases failed.
void writeMarkdown(std::ostream& out, const Report& report);

}  // namespace nnconform
