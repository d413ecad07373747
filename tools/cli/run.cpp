#include <algorithm>
#include <future>
#include <set>

#include "harness/run/baseline.h"
#include "harness/run/interrupt.h"
#include "harness/run/isolated_backend.h"
#include "harness/run/journal.h"
#include "harness/run/runner.h"
#include "opset/file.h"
#include "opset/require.h"
#include "reports/escape.h"
#include "reports/report_json.h"
#include "reports/terminal.h"
#include "tools/cli/backends.h"
#include "tools/cli/output_guard.h"
#include "tools/cli/report_options.h"
#include "tools/cli/selection_options.h"

namespace nnconform::cli {
namespace {

void warnOfMismatches(const Report& baseline, const Report& report) {
  if (!baseline.profile.name.empty() && baseline.profile.name != report.profile.name) {
    warn(fmt::format("the baseline's profile is {}, and this run's is {}", baseline.profile.name,
                     report.profile.name));
  }
  for (const BackendRecord& backend : report.backends) {
    if (std::ranges::count(baseline.backends, backend.name, &BackendRecord::name) == 0) {
      warn(fmt::format("the baseline has no results of {}", backend.name));
    }
  }
}

class RunCommand {
 public:
  explicit RunCommand(CLI::App& app) : app_(app) {
    addRepeatable(app, "--backend", backends_,
                  backendChoices() + " or recorded[:FOLDER], with an optional LABEL= before it " +
                      "(default: simd and opencl)")
        ->type_name("B");
    addCount(app, "--jobs", jobs_, 1, kMostThreads,
             "Cases at a time (default: one for each core, and 1 for exec:)");
    app.add_option("--baseline", baseline_, "Earlier results, whose failures are excused")
        ->type_name("FILE");
    addCount(app, "--retries", retries_, 0, 1000,
             "Reruns of a failure, to mark flakes (default 1)");
    app.add_option("--culprits", culprits_, "Save the first bad operator of each deep graph here")
        ->type_name("FOLDER");
    CLI::Option* const resume = app.add_flag("--resume", resume_, "Continue an unfinished run");
    addSelectionOptions(app, selection_);
    addDefineOption(app, selection_.definitions);
    app.add_option("--profile", profile_, "default, strict, exact, wpt or a profile file")
        ->type_name("P")
        ->group(kConditionsGroup);
    app.add_option("--claim", claim_, "What a partial device implements; other cases are not sent")
        ->type_name("FILE")
        ->group(kConditionsGroup);
    app.add_option("--require-device", requiredDevice_, "Fail a case that ran on another kind")
        ->type_name("KIND")
        ->check(CLI::IsMember({"cpu", "gpu", "npu"}))
        ->group(kConditionsGroup);
    addBackendOptions(app, backendOptions_);
    reports_.addTo(app);
    resume->needs("--json");
  }

  int run() {
    const std::string resultsFile = reports_.file("--json");
    const bool hasJournal = !resultsFile.empty() && !isStream(resultsFile);
    require(hasJournal || !resume_, "--resume needs --json to name a regular file, and it is '{}'",
            resultsFile);
    reports_.declareFiles();
    if (hasJournal) declareOutputs({Journal::getPath(resultsFile)});
    declareOutputDirectory(culprits_);

    const Profile profile = loadProfile(profile_);
    const CaseSet cases(selection_);
    RunPlan plan{.cases = cases,
                 .profile = profile,
                 .terms = readTerms(),
                 .jobs = jobs_.value_or(availableCores()),
                 .retries = retries_,
                 .culpritFolder = culprits_};
    const std::optional<Report> baseline = readBaseline();
    catchInterrupts();
    std::vector<Absence> absent = startBackends(plan);
    plan.rerunCommand = [&](const SelectedCase& item, std::size_t backend) {
      return rerunCommand(item, backends_[backend]);
    };
    Report report = beginReport(plan);
    report.absent = std::move(absent);
    if (baseline) warnOfMismatches(*baseline, report);

    std::optional<Journal> journal;
    if (resume_) {
      allowUpdate(resultsFile);
      allowUpdate(Journal::getPath(resultsFile));
      report.results = Journal::recover(resultsFile, report);
    }
    if (hasJournal) journal.emplace(resultsFile, report);
    const std::exception_ptr stop = runWithProgress(plan, report, journal);
    plan.contenders.clear();

    sortResults(report);
    if (baseline) applyBaseline(report, *baseline, cases);
    if (!report.complete) spareBaseline();
    // A journal that outlived the results would mark a finished run as unfinished.
    reports_.write(report, [&] {
      if (journal) journal->discard();
    });
    if (journal && !report.complete) warn("the results so far are saved; add --resume to go on");
    if (stop) std::rethrow_exception(stop);
    return succeeded(report) ? kSuccess : kFailure;
  }

 private:
  /// The baseline is the one input that a run may update, with --json or --write-baseline.
  std::optional<Report> readBaseline() const {
    if (baseline_.empty()) return std::nullopt;
    if (replacesBaseline("--json") || replacesBaseline("--write-baseline")) allowUpdate(baseline_);
    return readReport(baseline_);
  }

  bool replacesBaseline(const std::string& option) const {
    return isSameFile(baseline_, reports_.file(option));
  }

  Terms readTerms() const {
    Terms terms;
    if (!claim_.empty()) terms.claim = Claim::read(claim_);
    if (!requiredDevice_.empty()) {
      terms.requiredDevice =
          static_cast<DeviceKind>(findName("device", requiredDevice_, kDeviceKindNames));
    }
    return terms;
  }

  /// `argument` is BACKEND or LABEL=BACKEND.
  std::unique_ptr<Contender> makeContender(const std::string& argument, int jobs) const {
    const std::size_t mark = argument.find_first_of("=:");
    const bool hasLabel = mark != std::string::npos && mark > 0 && argument[mark] == '=';
    const std::string label = hasLabel ? argument.substr(0, mark) : argument;
    const std::string name = hasLabel ? argument.substr(mark + 1) : argument;

    if (auto recording = openRecording(name)) {
      return makeRecordedContender(label, *std::move(recording));
    }
    BackendOptions options = backendOptions_;
    options.sideBySide = jobs;
    // Behind a command there may be one board, which two workers would fight over.
    const int workers = name.starts_with("exec:") ? jobs_.value_or(1) : jobs;
    return makeLiveContender(label, [=] { return makeIsolatedBackend(name, options); }, workers);
  }

  /// Leaves in `backends_` those that started, and gives the default ones that did not.
  std::vector<Absence> startBackends(RunPlan& plan) {
    const bool named = !backends_.empty();
    if (!named) backends_.assign(defaultBackends().begin(), defaultBackends().end());
    const auto jobs = static_cast<int>(std::clamp<std::int64_t>(plan.cases.size(), 1, plan.jobs));
    // Ours start side by side. A mistake in a named one must not wait for another to start.
    std::map<std::string, std::future<std::unique_ptr<Contender>>> starts;
    for (const std::string& argument : backends_) {
      starts[argument] = std::async(named ? std::launch::deferred : std::launch::async,
                                    &RunCommand::makeContender, this, argument, jobs);
    }
    std::vector<Absence> absent;
    std::set<std::string> labels;
    for (const std::string& argument : std::exchange(backends_, {})) {
      if (std::ranges::count(backends_, argument) != 0) continue;
      try {
        plan.contenders.push_back(starts.at(argument).get());
      } catch (const BackendUnavailable& error) {
        if (named) throw;
        absent.push_back({argument, error.what()});
        continue;
      }
      backends_.push_back(argument);
      const std::string& label = plan.contenders.back()->record().name;
      require(labels.insert(label).second, "two backends have the label '{}'", label);
    }
    if (plan.contenders.empty()) throw BackendUnavailable(absent.front().reason);
    return absent;
  }

  /// Gives what cut the run short, if anything did.
  static std::exception_ptr runWithProgress(RunPlan& plan, Report& report,
                                            std::optional<Journal>& journal) {
    Progress progress(plan.cases.size() * std::ssize(plan.contenders) - std::ssize(report.results));
    plan.onResult = [&](const Result& result) {
      if (journal) journal->add(result);
      progress.add(result);
    };
    try {
      runCases(plan, report);
      return nullptr;
    } catch (const std::exception&) {
      return std::current_exception();
    }
  }

  /// Part of a run must not replace a whole baseline.
  void spareBaseline() {
    reports_.skip("--write-baseline");
    if (replacesBaseline("--json")) reports_.skip("--json");
  }

  std::string rerunCommand(const SelectedCase& item, const std::string& backend) const {
    std::string command = shellQuote(programName()) + " run " +
                          shellQuote(item.path.starts_with('-') ? "./" + item.path : item.path);
    const auto add = [&](const std::string& option, const std::string& value) {
      command += " " + option + (value.starts_with('-') ? "=" : " ") + shellQuote(value);
    };
    add("--backend", backend);
    for (const CLI::Option* option : std::as_const(app_).get_options()) {
      if (option->get_group() != kConditionsGroup) continue;
      for (const std::string& value : option->results()) add(option->get_name(), value);
    }
    add("--filter", escapeGlob(item.entry.name));
    return command;
  }

  CLI::App& app_;
  Selection selection_;
  std::vector<std::string> backends_;
  BackendOptions backendOptions_;
  ReportOptions reports_;
  std::string profile_ = "default";
  std::string baseline_;
  std::string claim_;
  std::string culprits_;
  std::string requiredDevice_;
  std::optional<int> jobs_;
  int retries_ = 1;
  bool resume_ = false;
};

const Command kRun{"run", "Run cases on backends, and judge the results",
                   "nnconform run --backend simd --operator conv2d\n"
                   "nnconform run cases/ --backend 'exec:ssh board ./worker' --baseline known.json "
                   "--junit results.xml",
                   defineAs<RunCommand>};

}  // namespace
}  // namespace nnconform::cli
