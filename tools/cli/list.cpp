#include <iostream>

#include "opset/file.h"
#include "reports/escape.h"
#include "reports/report_json.h"
#include "tools/cli/output_guard.h"
#include "tools/cli/selection_options.h"

namespace nnconform::cli {
namespace {

void writeListJson(std::ostream& out, const CaseSet& cases) {
  out << R"({"version": 1, "cases": [)";
  std::string_view separator = "\n";
  cases.forEach([&](const SelectedCase& item) {
    const CaseEntry& entry = item.entry;
    out << std::exchange(separator, ",\n")
        << jsonLine({{"case", entry.name},
                     {"file", entry.file},
                     {"operators", entry.operators},
                     {"dataTypes", entry.dataTypes.names()},
                     {"elements", entry.elements},
                     {"expectedError", entry.expectedError}});
  });
  out << "\n]}\n";
}

Action defineList(CLI::App& app) {
  const auto selection = std::make_shared<Selection>();
  const auto json = std::make_shared<std::string>();
  selection->use = CaseUse::Listing;
  addSelectionOptions(app, *selection);
  app.add_option("--json", *json, "Write each case's file, operators, types and size here instead")
      ->type_name("FILE");
  return [=] {
    declareOutputs({*json});
    const CaseSet cases(*selection);
    if (json->empty()) {
      cases.forEach(
          [](const SelectedCase& item) { std::cout << printable(item.entry.name) << '\n'; });
    } else {
      writeFile(*json, [&](std::ostream& out) { writeListJson(out, cases); });
    }
    return kSuccess;
  };
}

const Command kList{"list", "Print the names of the cases that a run would select",
                    "nnconform list --operator conv2d --data-type float16 --max-elements 1000",
                    defineList};

}  // namespace
}  // namespace nnconform::cli
