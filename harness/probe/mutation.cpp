#include "harness/probe/mutation.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <ostream>

#include <fmt/format.h>

#include "harness/run/scheduler.h"
#include "harness/run/trial.h"
#include "reference/reference.h"
#include "reports/report_json.h"
#include "reports/table.h"
#include "reports/terminal.h"

namespace nnconform {
namespace {

class MutantScorer {
 public:
  explicit MutantScorer(const MutationPlan& plan) : plan_(plan), progress_(plan.cases.size()) {
    for (const Fault& fault : allFaults()) {
      const std::string profile = plan.profile ? plan.profile->name : std::string(fault.profile);
      if (!profiles_.contains(profile)) {
        profiles_.emplace(profile, plan.profile ? *plan.profile : loadProfile(profile));
      }
      scores_.push_back({&fault, profile});
    }
  }

  std::vector<MutantScore> run() {
    forEachInParallel(plan_.cases, plan_.jobs, [&](const SelectedCase& item) { attempt(item); });
    for (MutantScore& score : scores_) {
      std::ranges::sort(score.catchers, {}, &SelectedCase::index);
      if (!plan_.exhaustive && score.catchers.size() > 1) score.catchers.resize(1);
    }
    return std::move(scores_);
  }

 private:
  /// The faults that a case might be the first to catch.
  std::vector<MutantScore*> pendingFor(const SelectedCase& item) {
    const std::scoped_lock lock(mutex_);
    progress_.add({});
    std::vector<MutantScore*> pending;
    if (item.entry.expectedError) return pending;
    const auto isEarlier = [&](const SelectedCase& other) { return other.index < item.index; };
    for (MutantScore& score : scores_) {
      if (std::ranges::count(item.entry.operators, score.fault->op->name) != 0 &&
          (plan_.exhaustive || std::ranges::none_of(score.catchers, isEarlier))) {
        pending.push_back(&score);
      }
    }
    return pending;
  }

  void attempt(const SelectedCase& item) {
    std::map<std::string, Trial> trials;
    for (MutantScore* const score : pendingFor(item)) {
      Trial& trial = trials.try_emplace(score->profile, profiles_.at(score->profile), item.entry)
                         .first->second;
      // A case that is wrong in itself fails everything, and so catches nothing.
      if (!isFailure(trial.run(*makeMutantBackend(*score->fault)).status()) ||
          isFailure(trial.run(*makeReferenceBackend(1)).status())) {
        continue;
      }
      const std::scoped_lock lock(mutex_);
      score->catchers.push_back(item);
    }
  }

  const MutationPlan& plan_;
  std::map<std::string, Profile> profiles_;
  std::mutex mutex_;
  std::vector<MutantScore> scores_;
  Progress progress_;
};

}  // namespace

std::vector<MutantScore> scoreMutants(const MutationPlan& plan) { return MutantScorer(plan).run(); }

std::vector<std::string> chooseCover(const std::vector<MutantScore>& scores, std::size_t most) {
  struct Candidate {
    const CaseEntry* entry = nullptr;
    std::vector<std::size_t> faults;
  };
  std::map<std::int64_t, Candidate> candidates;
  for (std::size_t fault = 0; fault < scores.size(); ++fault) {
    for (const SelectedCase& item : scores[fault].catchers) {
      candidates[item.index].entry = &item.entry;
      candidates[item.index].faults.push_back(fault);
    }
  }
  std::vector<int> catches(scores.size());
  const auto worth = [&](const auto& item) {
    const auto caught = [&](int times) {
      return std::ranges::count_if(item.second.faults,
                                   [&](std::size_t fault) { return catches[fault] == times; });
    };
    return std::tuple(caught(0), caught(1), -item.second.entry->bytes);
  };
  std::vector<std::string> names;
  while (names.size() < most && !candidates.empty()) {
    const auto best = std::ranges::max_element(candidates, {}, worth);
    if (std::get<0>(worth(*best)) + std::get<1>(worth(*best)) == 0) break;
    for (const std::size_t fault : best->second.faults) ++catches[fault];
    names.push_back(best->second.entry->name);
    candidates.erase(best);
  }
  std::ranges::sort(names);
  return names;
}

void writeMutationJson(std::ostream& out, const std::vector<MutantScore>& scores) {
  std::string_view separator = "{\"version\": 1, \"mutants\": [\n";
  for (const auto& [fault, profile, catchers] : scores) {
    Json json = {{"name", fault->name},
                 {"caught", !catchers.empty()},
                 {"operator", fault->op->name},
                 {"kind", name(fault->kind)},
                 {"breaks", fault->profile},
                 {"profile", profile},
                 {"witness", "harness/probe/witnesses.json"}};
    if (!catchers.empty()) appendMember(json, "caughtBy", catchers.front().entry.name);
    out << std::exchange(separator, ",\n") << jsonLine(json);
  }
  out << "\n]}\n";
}

void writeMutationSummary(std::ostream& out, const std::vector<MutantScore>& scores,
                          std::int64_t shown) {
  std::int64_t missed = 0;
  std::array<std::int64_t, kFaultKindNames.size()> seeded = {};
  std::array<std::int64_t, kFaultKindNames.size()> caught = {};
  for (const auto& [fault, profile, catchers] : scores) {
    const auto kind = static_cast<std::size_t>(fault->kind);
    ++seeded.at(kind);
    if (!catchers.empty()) {
      ++caught.at(kind);
    } else if (++missed <= shown) {
      out << fmt::format("missed under {}: {}\n", profile, fault->name);
    }
  }
  if (missed > shown) out << fmt::format("and {} more; --show lists them\n", missed - shown);
  Table table{{{"kind of fault", "seeded", "caught"}}, 1, 3};
  for (std::size_t kind = 0; kind < seeded.size(); ++kind) {
    table.rows.push_back({std::string(kFaultKindNames.at(kind)), fmt::to_string(seeded.at(kind)),
                          fmt::to_string(caught.at(kind))});
  }
  out << (missed > 0 ? "\n" : "");
  writeAligned(out, table);
  const std::int64_t total = std::ssize(scores);
  out << fmt::format("\nCaught {} of {} seeded faults ({:.1f}%).\n", total - missed, total,
                     100.0 * static_cast<double>(total - missed) / static_cast<double>(total));
}

}  // namespace nnconform
