#include "reference/profile.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>

#include <boost/crc.hpp>

#include "opset/file.h"
#include "opset/json.h"
#include "opset/require.h"

namespace nnconform {
namespace {

constexpr std::array<std::string_view, 4> kProfileNames = {"default", "strict", "exact", "wpt"};
constexpr std::array<std::string_view, 4> kProfileTexts = {
#include "embedded/default.json.inc"
    ,
#include "embedded/strict.json.inc"
    ,
#include "embedded/exact.json.inc"
    ,
#include "embedded/wpt.json.inc"
};

double readAmount(const Json& value) {
  const auto amount = static_cast<double>(readNumber(value));
  if (!(amount >= 0 && amount <= UINT32_MAX)) {
    fail(ErrorKind::BadFile, "found {}, and need a number from 0 to {}", excerpt(value),
         UINT32_MAX);
  }
  return amount;
}

double readMultiple(const Json& value) {
  const double multiple = readAmount(value);
  if (multiple < 1) fail(ErrorKind::BadFile, "found {}, and need at least 1", excerpt(value));
  return multiple;
}

reference::Alternatives readAlternatives(const Json& list) {
  std::vector<std::string_view> names;
  for (const auto& alternative : reference::allAlternatives()) names.push_back(alternative.name);
  reference::Alternatives alternatives;
  for (const Json& item : asList(list))
    alternatives.set(findName("alternative", asString(item), names));
  return alternatives;
}

std::vector<const Operator*> readOperators(const Json& list) {
  std::vector<const Operator*> operators;
  for (const Json& item : asList(list)) {
    if (!isDraft(*operators.emplace_back(&findOperator(asString(item))))) continue;
    fail(ErrorKind::BadFile, "{} is a draft, which has the rules of its steps", asString(item));
  }
  return operators;
}

DataTypeSet readDataTypes(const Json& list) {
  DataTypeSet types;
  for (const Json& item : asList(list)) {
    const std::size_t type = findName("data type", asString(item), kDataTypeNames);
    types = types | DataTypeSet{static_cast<DataType>(type)};
  }
  return types;
}

/// Sets what an entry of "rules" names, for the operators and data types that it covers.
void applyEntry(const Json& entry, Profile& profile) {
  rejectUnknownKeys(entry,
                    {"operators", "dataTypes", "ulps", "absolute", "termUlps", "argumentUlps",
                     "ulpsPerTerm", "exactSteps", "mayOverflow", "accept", "reject", "reason"});
  std::vector<const Operator*> operators;
  for (const Operator& op : allOperators()) operators.push_back(&op);
  DataTypeSet types = kAnyType | kFourBitIntegers;
  reference::Alternatives accepted;
  reference::Alternatives rejected;
  std::string reason;
  readOptional(entry, "operators", operators, readOperators);
  readOptional(entry, "dataTypes", types, readDataTypes);
  readOptional(entry, "accept", accepted, readAlternatives);
  readOptional(entry, "reject", rejected, readAlternatives);
  readOptional(entry, "reason", reason, asString);

  for (const Operator* op : operators) {
    for (const DataType type : (types & op->inputs.front().allowed.dataTypes).members()) {
      Rule& rule = profile.rule(*op, type);
      readOptional(entry, "ulps", rule.budget.ulps, readAmount);
      readOptional(entry, "absolute", rule.budget.absolute, readAmount);
      readOptional(entry, "termUlps", rule.budget.termUlps, readAmount);
      readOptional(entry, "argumentUlps", rule.budget.argumentUlps, readAmount);
      readOptional(entry, "ulpsPerTerm", rule.budget.ulpsPerTerm, readAmount);
      const bool wasExact = rule.exactSteps;
      readOptional(entry, "exactSteps", rule.exactSteps, asBool);
      if (rule.exactSteps != wasExact) rule.reasons.clear();  // They were about another model.
      readOptional(entry, "mayOverflow", rule.mayOverflow, asBool);
      rule.accepted = (rule.accepted | accepted) & ~rejected;
      if (findMember(entry, "operators") != nullptr && !reason.empty())
        rule.reasons.push_back(reason);
    }
  }
}

void applySettings(const Json& file, Profile& profile) {
  readOptional(file, "name", profile.name, asString);
  readOptional(file, "comparison", profile.comparison, [](const Json& value) {
    constexpr std::array<std::string_view, 3> kNames = {"ranges", "bits", "wpt"};
    return static_cast<Profile::Comparison>(findName("comparison", asString(value), kNames));
  });
  if (const Json* noise = findMember(file, "noise")) {
    readAt("noise", [&] {
      rejectUnknownKeys(*noise, {"factor", "sigmas", "emulationFactor", "reason"});
      readOptional(*noise, "factor", profile.noise.factor, readAmount);
      readOptional(*noise, "sigmas", profile.noise.sigmas, readMultiple);
      readOptional(*noise, "emulationFactor", profile.noise.emulationFactor, readMultiple);
    });
  }
  if (const Json* cap = findMember(file, "cap")) {
    readAt("cap", [&] {
      rejectUnknownKeys(*cap, {"fraction", "condition", "reason"});
      readOptional(*cap, "fraction", profile.cap.fraction, readAmount);
      readOptional(*cap, "condition", profile.cap.condition, readAmount);
    });
  }
  if (const Json* limits = findMember(file, "inconclusive")) {
    readAt("inconclusive", [&] {
      rejectUnknownKeys(
          *limits, {"errorFraction", "errorUlps", "stepFraction", "unspecifiedFraction", "reason"});
      InconclusiveLimits& result = profile.inconclusive;
      readOptional(*limits, "errorFraction", result.errorFraction, readAmount);
      readOptional(*limits, "errorUlps", result.errorUlps, readAmount);
      readOptional(*limits, "stepFraction", result.stepFraction, readAmount);
      readOptional(*limits, "unspecifiedFraction", result.unspecifiedFraction, readAmount);
    });
  }
  if (const Json* inference = findMember(file, "integerInference")) {
    readAt("integerInference", [&] {
      rejectUnknownKeys(*inference, {"multiplierBits", "ties", "maxBias", "reason"});
      readOptional(*inference, "multiplierBits", profile.multiplierBits, [](const Json& value) {
        return static_cast<double>(readInteger(value, 2, 64));
      });
      readOptional(*inference, "maxBias", profile.maxBias, readAmount);
      readOptional(*inference, "ties", profile.anyTies, [](const Json& value) {
        constexpr std::array<std::string_view, 2> kNames = {"even", "any"};
        return findName("tie rule", asString(value), kNames) == 1;
      });
    });
  }
}

Profile loadExtending(std::string_view nameOrPath, const std::filesystem::path& folder, int depth);

Profile readProfile(const Json& file, const std::filesystem::path& path, int depth) {
  if (findMember(file, "version") != nullptr) requireVersion(file, "profile", kProfileVersion);
  rejectUnknownKeys(file, {"$schema", "version", "name", "description", "extends", "comparison",
                           "noise", "cap", "inconclusive", "integerInference", "rules"});
  Profile profile;
  if (findMember(file, "extends") != nullptr || findMember(file, "comparison") == nullptr) {
    profile = readMember(file, "extends", [&](const Json& base) {
      return loadExtending(asString(base), path.parent_path(), depth + 1);
    });
  }
  profile.name = path.stem().string();
  applySettings(file, profile);
  if (const Json* rules = findMember(file, "rules")) {
    std::size_t index = 0;
    for (const Json& entry : readAt("rules", [&]() -> const auto& { return asList(*rules); })) {
      readAt(fmt::format("rules[{}]", index++), [&] { applyEntry(entry, profile); });
    }
  }
  return profile;
}

Profile loadExtending(std::string_view nameOrPath, const std::filesystem::path& folder, int depth) {
  constexpr int kMaxDepth = 8;
  if (depth > kMaxDepth) {
    fail(ErrorKind::BadFile, "profiles extend each other in a circle, or more than {} deep",
         kMaxDepth);
  }
  const auto* const builtIn = std::ranges::find(kProfileNames, nameOrPath);
  if (builtIn != kProfileNames.end()) {
    return readProfile(parseJson(kProfileTexts.at(builtIn - kProfileNames.begin())), nameOrPath, 0);
  }
  const std::filesystem::path path =
      depth == 0 ? std::filesystem::path(nameOrPath) : fileWithin(folder, std::string(nameOrPath));
  if (!exists(path)) {
    fail(ErrorKind::BadFile, "profile '{}' is not a file, and not one of {}", path.string(),
         fmt::join(kProfileNames, ", "));
  }
  const std::string text = readFile(path);
  return readAt(path.string(), [&] { return readProfile(parseJson(text), path, depth); });
}

/// A checksum of everything that bears on a verdict, and not of how the files say it.
std::string versionOf(const Profile& profile) {
  boost::crc_32_type checksum;
  const auto add = [&](const auto&... values) {
    (checksum.process_bytes(&values, sizeof values), ...);
  };
  add(profile.comparison, profile.noise, profile.cap, profile.inconclusive, profile.multiplierBits,
      profile.anyTies, profile.maxBias);
  for (const Rule& rule : profile.rules) {
    add(rule.budget, rule.exactSteps, rule.mayOverflow, rule.accepted.to_ullong());
  }
  return fmt::format("{:08x}", checksum.checksum());
}

}  // namespace

std::span<const std::string_view> builtInProfiles() { return kProfileNames; }

Profile loadProfile(std::string_view nameOrPath) {
  Profile profile = loadExtending(nameOrPath, {}, 0);
  profile.version = versionOf(profile);
  return profile;
}

}  // namespace nnconform
