// When each step runs, and where each temporary lives.

#include <algorithm>
#include <set>
#include <utility>

#include "accelerated/compiler/passes.h"

namespace nnconform::compiler {
namespace {

constexpr std::int64_t kNever = -1;

void dropDeadSteps(Program& program) {
  std::vector<bool> needed;
  needed.reserve(program.storages.size());
  for (const Storage& storage : program.storages) {
    needed.push_back(storage.kind == Storage::kOutput);
  }
  std::vector<Step> kept;
  for (auto step = program.steps.rbegin(); step != program.steps.rend(); ++step) {
    if (std::ranges::none_of(step->outputs, [&](const View& v) { return needed[v.storage]; })) {
      continue;
    }
    step->forEachRead([&](const View& view) { needed[view.storage] = true; });
    kept.push_back(std::move(*step));
  }
  std::ranges::reverse(kept);
  program.steps = std::move(kept);
}

/// Pairs of a slot's size and its number.
using FreeSlots = std::set<std::pair<std::int64_t, std::int64_t>>;

/// Takes the smallest free slot that is large enough, or else grows the largest, or adds one.
std::int64_t takeSlot(Ints& slotBytes, FreeSlots& free, std::int64_t bytes) {
  if (free.empty()) {
    slotBytes.push_back(bytes);
    return std::ssize(slotBytes) - 1;
  }
  const auto best = free.lower_bound({std::min(bytes, free.rbegin()->first), 0});
  const std::int64_t slot = free.extract(best).value().second;
  slotBytes[slot] = std::max(slotBytes[slot], bytes);
  return slot;
}

/// By storage, the last of the steps that reads or writes it.
Ints lastUses(const std::vector<Step>& steps, std::size_t storageCount) {
  Ints lastUse(storageCount, kNever);
  for (std::int64_t time = 0; time < std::ssize(steps); ++time) {
    steps[time].forEachView([&](const View& view) { lastUse[view.storage] = time; });
  }
  return lastUse;
}

/// Adds the slots that these steps need for their temporaries.
void assignSlots(Program& program, const std::vector<Step>& steps, const Ints& lastUse) {
  FreeSlots free;
  std::vector<bool> holdsSlot(program.storages.size());
  for (std::int64_t time = 0; time < std::ssize(steps); ++time) {
    for (const View& view : steps[time].outputs) {
      Storage& storage = program.storages[view.storage];
      if (storage.kind != Storage::kTemporary || holdsSlot[view.storage]) continue;
      storage.place = takeSlot(program.slotBytes, free, storage.byteLength);
      holdsSlot[view.storage] = true;
    }
    steps[time].forEachView([&](const View& view) {
      if (lastUse[view.storage] != time || !holdsSlot[view.storage]) return;
      const std::int64_t slot = program.storages[view.storage].place;
      free.emplace(program.slotBytes[slot], slot);
      holdsSlot[view.storage] = false;
    });
  }
}

}  // namespace

void partition(Program& program, const Target& target) {
  dropDeadSteps(program);
  // A storage that several steps write, such as a concatenation, is constant only if all are.
  std::vector<bool> varies;
  varies.reserve(program.storages.size());
  for (const Storage& storage : program.storages) {
    // A result that is too large to store stays with its consumer, with which it may fuse.
    varies.push_back(storage.kind == Storage::kInput || storage.kind == Storage::kOutput ||
                     storage.byteLength > target.maxBufferBytes);
  }
  const auto touchesVarying = [&](const Step& step) {
    bool found = false;
    step.forEachView([&](const View& view) { found = found || varies[view.storage]; });
    return found;
  };
  for (const Step& step : program.steps) {
    if (!touchesVarying(step)) continue;
    for (const View& view : step.outputs) varies[view.storage] = true;
  }
  std::vector<Step> all = std::exchange(program.steps, {});
  for (Step& step : all) {
    (touchesVarying(step) ? program.steps : program.setup).push_back(std::move(step));
  }
}

void planMemory(Program& program) {
  const Ints inSetup = lastUses(program.setup, program.storages.size());
  const Ints inSteps = lastUses(program.steps, program.storages.size());
  for (std::size_t id = 0; id < program.storages.size(); ++id) {
    Storage& storage = program.storages[id];
    const bool isPort = storage.kind == Storage::kInput || storage.kind == Storage::kOutput;
    if (inSetup[id] == kNever && inSteps[id] == kNever && !isPort) {
      storage = {Storage::kUnused};
    } else if (inSetup[id] != kNever && inSteps[id] != kNever &&
               storage.kind == Storage::kTemporary) {
      storage.kind = Storage::kFolded;
    }
  }
  assignSlots(program, program.setup, inSetup);
  assignSlots(program, program.steps, inSteps);
}

}  // namespace nnconform::compiler
