#include "harness/probe/mutation.h"
#include "harness/probe/shrink.h"
#include "opset/file.h"
#include "tools/cli/backends.h"
#include "tools/cli/output_guard.h"
#include "tools/cli/outputs.h"
#include "tools/cli/selection_options.h"

namespace nnconform::cli {
namespace {

struct MutateOptions {
  Selection selection;
  std::string profile;
  int jobs = availableCores();
  std::int64_t shown = 20;
  std::string json;
  std::string cover;
  std::size_t coverSize = 300;
  std::string witnesses;
};

std::vector<Case> shrinkWitnesses(const std::vector<MutantScore>& scores,
                                  const std::string& profileArgument) {
  std::vector<Case> witnesses;
  for (const auto& [fault, profileName, catchers] : scores) {
    if (catchers.empty()) continue;
    const Profile profile = loadProfile(profileArgument.empty() ? profileName : profileArgument);
    const auto mutant = makeMutantBackend(*fault);
    const Case catcher = catchers.front().entry.load();
    const Verdict verdict = Trial(profile, catcher).run(*mutant).verdict;
    witnesses.push_back(shrink(catcher, failsLike(verdict, *mutant, profile)).best);
    witnesses.back().name = fault->name;
  }
  return witnesses;
}

int scoreSuite(const MutateOptions& options) {
  declareOutputs({options.json, options.cover, options.witnesses});
  const CaseSet cases(options.selection);
  MutationPlan plan{.cases = cases, .jobs = options.jobs, .exhaustive = !options.cover.empty()};
  if (!options.profile.empty()) plan.profile = loadProfile(options.profile);
  const std::vector<MutantScore> scores = scoreMutants(plan);
  writeFindings(
      options.json, [&](std::ostream& out) { writeMutationJson(out, scores); },
      [&](std::ostream& out) { writeMutationSummary(out, scores, options.shown); });
  if (!options.cover.empty()) {
    writeFile(options.cover, [&](std::ostream& out) {
      for (const std::string& name : chooseCover(scores, options.coverSize)) out << name << '\n';
    });
  }
  if (!options.witnesses.empty()) {
    writeCaseFile(options.witnesses, shrinkWitnesses(scores, options.profile));
  }
  return kSuccess;
}

Action defineMutate(CLI::App& app) {
  const auto options = std::make_shared<MutateOptions>();
  addSelectionOptions(app, options->selection);
  app.add_option("--profile", options->profile,
                 "Score every fault under this (default: the loosest that it breaks)")
      ->type_name("P");
  addCount(app, "--jobs", options->jobs, 1, kMostThreads,
           "Cases at a time (default: one for each core)");
  addCount(app, "--show", options->shown, 0, INT32_MAX,
           "How many missed faults to list (default 20)");
  app.add_option("--json", options->json, "Each fault, and the first case that catches it")
      ->type_name("FILE");
  app.add_option("--cover", options->cover, "The names of a few cases that catch the most")
      ->type_name("FILE");
  app.add_option("--cover-size", options->coverSize, "How many that may be (default 300)")
      ->type_name("N")
      ->needs("--cover");
  app.add_option("--witnesses", options->witnesses, "A shrunk case for each fault that is caught")
      ->type_name("FILE");
  return [=] { return scoreSuite(*options); };
}

const Command kMutate{"mutate", "Measure a suite by the seeded faults that it catches",
                      "nnconform mutate\n"
                      "nnconform mutate wpt/conformance --profile wpt --json mutants.json",
                      defineMutate};

}  // namespace
}  // namespace nnconform::cli
