// libFuzzer's calls, for the reader that NNCONFORM_READER names.

#include <algorithm>
#include <cstdlib>
#include <map>

#include "opset/error.h"
#include "tools/fuzzer/mutators.h"
#include "tools/fuzzer/readers.h"

namespace nnconform::fuzzer {
namespace {

struct Target {
  void (*read)(std::string_view);
  decltype(&mutateJson) mutate = mutateJson;  ///< Null for a format with no structure to keep.
};

const Target& chosenTarget() {
  static const std::map<std::string_view, Target> kTargets = {
      {"baseline", {readAsBaseline}}, {"cases", {readAsCases}},
      {"claim", {readAsClaim}},       {"definition", {readAsDefinition}},
      {"npy", {readAsNpy, nullptr}},  {"onnx", {readAsModel, mutateModel}},
      {"profile", {readAsProfile}},   {"replies", {readAsReplies}},
      {"requests", {readAsRequests}}, {"results", {readAsResults}}};
  static const char* const kName = std::getenv("NNCONFORM_READER");
  return findNamed("reader", std::string_view(kName != nullptr ? kName : "cases"), kTargets);
}

/// The size of what it wrote to `out`, or 0.
std::size_t mutateInto(std::span<char> out, std::string_view file, std::string_view donor,
                       Random& random) {
  if (chosenTarget().mutate == nullptr) return 0;
  const std::optional<std::string> result = chosenTarget().mutate(file, donor, random);
  if (!result || result->size() > out.size()) return 0;
  std::ranges::copy(*result, out.begin());
  return result->size();
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t room);

int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  const Target& target = chosenTarget();
  try {
    target.read({data, size});
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): rejecting the input is correct.
  }
  return 0;
}

std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t room, unsigned seed) {
  Random random(seed);
  const std::string_view file(data, size);
  const std::size_t written = random.chance(0.9) ? mutateInto({data, room}, file, file, random) : 0;
  return written != 0 ? written : LLVMFuzzerMutate(data, size, room);
}

std::size_t LLVMFuzzerCustomCrossOver(const char* data, std::size_t size, const char* donor,
                                      std::size_t donorSize, char* out, std::size_t room,
                                      unsigned seed) {
  Random random(seed);
  return mutateInto({out, room}, {data, size}, {donor, donorSize}, random);
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

}  // namespace nnconform::fuzzer
