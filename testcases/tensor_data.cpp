#include "testcases/tensor_data.h"

#include <algorithm>
#include <cmath>

#include "opset/file.h"
#include "opset/require.h"
#include "testcases/npy.h"
#include "testcases/recipe.h"

namespace nnconform {
namespace {

/// Floats round to their type. An integer that would have to change is a mistake.
Number readElement(const Json& json, DataType type) {
  const Number value = readNumber(json);
  if (isFloat(type) ||
      (value >= lowest(type) && value <= highest(type) && value == std::rint(value))) {
    return value;
  }
  fail(ErrorKind::BadFile, "found {}, and {} holds whole numbers from {:.0f} to {:.0f}",
       excerpt(json), name(type), lowest(type), highest(type));
}

Tensor readValueList(const Json::array_t& list, const Descriptor& descriptor) {
  if (std::ssize(list) != descriptor.elementCount()) {
    fail(ErrorKind::BadFile, "there are {} values, and {} has {} elements", list.size(),
         toString(descriptor), descriptor.elementCount());
  }
  Tensor tensor(descriptor);
  std::int64_t i = 0;
  try {
    for (; i < std::ssize(list); ++i) tensor.set(i, readElement(list[i], descriptor.dataType));
  } catch (const Error& error) {
    throw error.within(fmt::format("element {}", i));
  }
  return tensor;
}

/// In a recipe, a number may also be named by its place in the data type.
Number readRecipeNumber(const Json& json, DataType type) {
  const std::string_view word = json.is_string() ? std::string_view{asString(json)} : "";
  if (word == "highest") return highest(type);
  if (word == "lowest") return lowest(type);
  if (word == "smallest") return smallest(type);
  if (word == "smallestNormal") return smallestNormal(type);
  return readNumber(json);
}

Recipe readRecipe(const Json& json, DataType type, std::uint64_t defaultSeed) {
  rejectUnknownKeys(json, {"recipe", "min", "max", "values", "step", "stride", "negated", "density",
                           "background", "plant", "first", "every", "seed"});
  const auto number = [&](const Json& value) { return readRecipeNumber(value, type); };
  const auto real = [&](const Json& value) { return static_cast<double>(number(value)); };
  const auto distance = [](const Json& value) { return readInteger(value, 1, kMaxDimension); };
  const auto numbers = [&](const Json& list) {
    if (list.is_string() && asString(list) == "special") return specialValues(type);
    std::vector<Number> values;
    for (const Json& value : asList(list)) values.push_back(number(value));
    return values;
  };
  const std::string& kind = readMember(json, "recipe", asString);
  Recipe recipe{.kind = static_cast<Recipe::Kind>(findName("recipe", kind, Recipe::kKindNames)),
                .seed = defaultSeed};
  readOptional(json, "min", recipe.min, number);
  readOptional(json, "max", recipe.max, number);
  readOptional(json, "values", recipe.values, numbers);
  readOptional(json, "step", recipe.step, real);
  readOptional(json, "stride", recipe.stride, distance);
  readOptional(json, "negated", recipe.negated, real);
  readOptional(json, "density", recipe.density, real);
  readOptional(json, "background", recipe.background, number);
  readOptional(json, "plant", recipe.plant.values, numbers);
  readOptional(json, "every", recipe.plant.every, distance);
  readOptional(json, "first", recipe.plant.first,
               [](const Json& value) { return readInteger(value, -kMaxDimension, kMaxDimension); });
  readOptional(json, "seed", recipe.seed,
               [](const Json& value) { return readInteger(value, 0, INT64_MAX); });
  return recipe;
}

}  // namespace

TensorSource readTensorData(const Json& data, const Descriptor& descriptor,
                            const std::filesystem::path& folder, std::uint64_t defaultSeed,
                            std::vector<std::filesystem::path>& files) {
  if (data.is_array()) {
    return [tensor = readValueList(asList(data), descriptor)] { return tensor; };
  }
  if (!data.is_object()) {
    return [descriptor, value = readElement(data, descriptor.dataType)] {
      return Tensor(descriptor, {value});
    };
  }
  if (findMember(data, "npy") != nullptr) {
    rejectUnknownKeys(data, {"npy"});
    const auto file = fileWithin(folder, readMember(data, "npy", asString));
    checkNpy(file, descriptor);
    files.push_back(file);
    return [descriptor, file] { return readNpy(file, descriptor); };
  }
  const Recipe recipe = readRecipe(data, descriptor.dataType, defaultSeed);
  validate(recipe, descriptor);
  return [descriptor, recipe] { return generate(recipe, descriptor); };
}

}  // namespace nnconform
