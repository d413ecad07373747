#include "tools/cli/report_options.h"

#include <iostream>

#include <fmt/format.h>
#include <unistd.h>

#include "opset/file.h"
#include "reference/explain.h"
#include "reports/html.h"
#include "reports/implementations.h"
#include "reports/junit.h"
#include "reports/markdown.h"
#include "reports/report_json.h"
#include "reports/terminal.h"
#include "reports/tolerances.h"
#include "tools/cli/output_guard.h"
#include "tools/cli/outputs.h"

namespace nnconform::cli {
namespace {

struct ReportFormat {
  const char* option;
  const char* help;
  void (*write)(std::ostream&, const Report&);
};

void writeTolerances(std::ostream& out, const Report& report) {
  std::vector<AllowanceColumn> columns;
  for (const char* name : {"wpt", "default", "strict"}) {
    columns.push_back({fmt::format("{} allows", name),
                       [profile = loadProfile(name)](const Operator& op, DataType type) {
                         return describeAllowance(profile, op, type);
                       }});
  }
  writeToleranceTable(out, report, columns);
}

const std::vector<ReportFormat> kReportFormats = {
    {"--json", "Results, from which every other report can be made", writeJson},
    {"--junit", "JUnit XML", writeJunit},
    {"--html", "A page to browse, which works offline", writeHtml},
    {"--markdown", "A summary for a pull request", writeMarkdown},
    {"--implementations", "Which operators have two independent implementations",
     writeImplementationReport},
    {"--tolerances", "Each operator's worst errors, beside WPT's allowance and ours",
     writeTolerances},
    {"--write-baseline", "Statuses alone, for a later --baseline", writeBaseline},
};

}  // namespace

void ReportOptions::addTo(CLI::App& app) {
  constexpr const char* kGroup = "Reports (- is standard output)";
  for (const ReportFormat& format : kReportFormats) {
    app.add_option(format.option, files_[format.option], format.help)
        ->type_name("FILE")
        ->group(kGroup);
  }
  addCount(app, "--show", shown_, 0, INT32_MAX, "How many failures the terminal shows (default 20)")
      ->group(kGroup);
}

void ReportOptions::declareFiles() const { declareOutputs(allFiles()); }

void ReportOptions::write(const Report& report, const std::function<void()>& onResultsSaved) const {
  // The files come first, since a pager that quits would end the program.
  std::exception_ptr error;
  for (const ReportFormat& format : kReportFormats) {
    try {
      if (file(format.option).empty()) continue;
      writeFile(file(format.option), [&](std::ostream& out) { format.write(out, report); });
      if (format.option == std::string_view("--json") && onResultsSaved) onResultsSaved();
    } catch (const Error&) {
      error = std::current_exception();
    }
  }
  std::ostream& out = streamBeside(allFiles());
  const bool colour = isatty(&out == &std::cout ? STDOUT_FILENO : STDERR_FILENO) != 0 &&
                      std::getenv("NO_COLOR") == nullptr;
  writeTerminal(out, report, {shown_, colour});
  if (error) std::rethrow_exception(error);
}

std::vector<std::string> ReportOptions::allFiles() const {
  std::vector<std::string> files;
  files.reserve(files_.size());
  for (const auto& item : files_) files.push_back(item.second);
  return files;
}

}  // namespace nnconform::cli
