#include "harness/audit/audit.h"

#include <ostream>

#include "harness/audit/audit_report.h"
#include "opset/require.h"
#include "tools/cli/output_guard.h"
#include "tools/cli/outputs.h"
#include "tools/cli/selection_options.h"

namespace nnconform::cli {
namespace {

class AuditCommand {
 public:
  explicit AuditCommand(CLI::App& app) {
    app.add_option("WHAT", subjects_,
                   "Definition files, operators with a built-in decomposition, or 'all' of those "
                   "(default: what --define gives)")
        ->type_name("");
    addDefineOption(app, definitions_);
    addRepeatable(app, "--cases", selection_.paths,
                  "Where to look for results that a file changes (default: the built-in suite)")
        ->type_name("PATH");
    addCount(app, "--calls", settings_.calls, 1, INT32_MAX,
             fmt::format("How many random calls to try (default {})", settings_.calls));
    app.add_option("--seed", settings_.seed, "Their seed (default 0)")->type_name("N");
    app.add_option("-o,--output", output_, "Save the counterexamples as a case file")
        ->type_name("FILE");
  }

  int run() {
    declareOutputs({output_});
    const std::vector<Subject> subjects = findSubjects();
    if (!selection_.paths.empty()) cases_.emplace(selection_);
    for (const Subject& subject : subjects) examine(subject);
    if (!output_.empty()) writeCaseFile(output_, examples_);
    return examples_.empty() && changed_ == 0 ? kSuccess : kFailure;
  }

 private:
  struct Subject {
    DefinedOperator definition;
    DefinedOperators earlier;
    bool isFromFile = false;
  };

  std::vector<Subject> findSubjects() const {
    std::vector<Subject> subjects;
    if (subjects_.empty()) {
      DefinedOperators earlier;
      for (const DefinedOperator& definition : definitions_.all()) {
        subjects.push_back({definition, earlier, true});
        earlier.add(definition);
      }
      require(!subjects.empty(), "name a definition file, an operator, or 'all'");
    }
    for (const std::string& name : subjects_) {
      if (name.find_first_of("./") != std::string::npos) {
        DefinedOperators withFile = definitions_;
        withFile.read(name);
        subjects.push_back({withFile.all().back(), definitions_, true});
        continue;
      }
      const std::size_t count = subjects.size();
      for (const Operator& op :
           name == "all" ? allOperators() : std::span(&findOperator(name), 1)) {
        for (const DefinedOperator& one : builtInDecompositions(op)) {
          subjects.push_back({one, definitions_});
        }
      }
      require(subjects.size() > count, "{} has no built-in decomposition; give the file of one",
              name);
    }
    return subjects;
  }

  void examine(const Subject& subject) {
    const auto& [definition, earlier, isFromFile] = subject;
    const bool overrides = isFromFile && !definition.isDraft;
    if (overrides && !cases_) cases_.emplace(selection_);
    std::ostream& out = streamBeside({output_});
    const Audit found = audit(definition, earlier, settings_);
    out << std::exchange(separator_, "\n");
    writeAudit(out, definition, found);
    if (overrides) changed_ += writeChangedCases(out.flush(), definition, earlier, *cases_);
    for (const Counterexample& example : found.counterexamples) {
      examples_.push_back(example.call);
      examples_.back().name = fmt::format("counterexample {}: {} {}", examples_.size(),
                                          definition.op->name, describe(example.flaw));
    }
  }

  std::vector<std::string> subjects_;
  DefinedOperators definitions_;
  Selection selection_;
  AuditSettings settings_;
  std::string output_;
  std::optional<CaseSet> cases_;
  std::vector<Case> examples_;
  std::int64_t changed_ = 0;
  const char* separator_ = "";
};

const Command kAudit{"audit", "Search for inputs on which a decomposition parts from its operator",
                     "nnconform audit tanh softplus quantizeLinear\n"
                     "nnconform audit my-gelu.json -o counterexamples.json",
                     defineAs<AuditCommand>};

}  // namespace
}  // namespace nnconform::cli
