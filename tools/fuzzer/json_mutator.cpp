#include <algorithm>

#include "opset/json.h"
#include "tools/fuzzer/mutators.h"

namespace nnconform::fuzzer {
namespace {

/// A value, with the key that it or its list stands under.
struct Place {
  Json* value;
  std::string_view key;
};

void collectPlaces(Json& json, std::string_view key, std::vector<Place>& places) {
  places.push_back({&json, key});
  if (json.is_array()) {
    for (Json& item : json) collectPlaces(item, key, places);
  } else if (json.is_object()) {
    for (auto& [name, member] : json.get_ref<Json::object_t&>())
      collectPlaces(member, name, places);
  }
}

Json awkwardValue(const Json& old, Random& random) {
  static const Json kNumbers = parseJson(R"([0, 1, 2, 3, -1, 0.5, 8, 9, 65536, 2147483647,
      2147483648, 4294967295, 9223372036854775807, 1e300, 1e-300, "NaN", "-Infinity", "1e999"])");
  static const Json kOthers = parseJson(R"([null, true, false, "", "$", "int4", "int64", "float16",
      "é<&\u0000", [], {}, [[]], [1]])");
  return random.pick(asList(random.chance(old.is_number() ? 0.85 : 0.25) ? kNumbers : kOthers));
}

/// Adds an item to a list, or a member to an object, from another container of its kind.
void graft(Json& container, const Json& other, Random& random) {
  const auto item = std::next(other.begin(), random.between(0, std::ssize(other) - 1));
  if (container.is_object()) {
    container[item.key()] = *item;
  } else {
    container.insert(container.begin() + random.between(0, std::ssize(container)), *item);
  }
}

}  // namespace

std::optional<std::string> mutateJson(std::string_view file, std::string_view donor,
                                      Random& random) {
  Json document;
  Json borrowed;
  try {
    document = parseJson(file);
    borrowed = parseJson(donor);
  } catch (const Error&) {
    return std::nullopt;
  }
  std::vector<Place> places;
  std::vector<Place> offers;
  collectPlaces(document, "", places);
  collectPlaces(borrowed, "", offers);
  const Place place = random.pick(places);
  Json& target = *place.value;

  // What stood under the same key is the most likely to get past the first checks.
  std::vector<Place> alike = offers;
  std::erase_if(alike, [&](const Place& offer) {
    return offer.key != place.key || offer.value->type() != target.type();
  });
  const Json& other = *random.pick(alike.empty() || random.chance(0.2) ? offers : alike).value;
  if (target.is_structured() && other.type() == target.type() && !other.empty() &&
      random.chance(0.5)) {
    graft(target, other, random);
  } else if (target.is_structured() && !target.empty() && random.chance(0.6)) {
    target.erase(std::next(target.begin(), random.between(0, std::ssize(target) - 1)));
  } else {
    target = other != target && random.chance(0.6) ? other : awkwardValue(target, random);
  }
  return document.dump();
}

}  // namespace nnconform::fuzzer
