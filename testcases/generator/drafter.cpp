#include "testcases/generator/drafter.h"

#include <algorithm>

#include <fmt/format.h>

#include "testcases/recipe.h"

namespace nnconform::generator {
namespace {

/// The greatest whole number whose `degree`th power is at most `number`.
std::int64_t wholeRoot(std::int64_t number, std::int64_t degree) {
  if (degree == 1) return number;
  std::int64_t root = 1;
  while (elementCount(Shape(degree, root + 1)) <= number) ++root;
  return root;
}

Recipe benignRecipe(DataType type, Role role, bool exact) {
  const bool whole = exact || !isFloat(type);
  switch (role) {
    case Role::Positive:
      if (whole) return {.kind = Recipe::kChoice, .values = {1, 2, 4}};
      return {.min = 0.125, .max = 4};
    case Role::Divisor:
      if (exact) return {.kind = Recipe::kChoice, .values = {1, 2, 4}};
      return {.min = whole ? 1 : 0.25, .max = 9, .negated = lowest(type) < 0 ? 0.5 : 0};
    case Role::Exponent:
      if (whole) return {.kind = Recipe::kIntegers, .min = 0, .max = 3};
      return {.min = -3, .max = 3};
    case Role::Scale:
      if (exact) return {.kind = Recipe::kChoice, .values = {0.25, 0.5, 1, 2}};
      return {.min = 0x1p-6, .max = 0.5};
    case Role::Weight:
      return exact ? Recipe{.kind = Recipe::kIntegers, .min = -1, .max = 1} : Recipe{};
    case Role::Truth:
      return {.kind = Recipe::kChoice, .values = {0, 0, 0, 1, 1, 2, 128, 255}};
    default:
      if (exact) return {.kind = Recipe::kIntegers};
      return whole ? Recipe{.min = -10, .max = 10} : Recipe{.min = -4, .max = 4};
  }
}

Recipe styledRecipe(const Descriptor& descriptor, Role role, DataStyle style, Random& random) {
  const DataType type = descriptor.dataType;
  Recipe recipe = benignRecipe(type, role, style == DataStyle::Exact);
  // The specification leaves a scale that is not above zero wholly open.
  if (role == Role::Truth || role == Role::Scale) return recipe;
  if (style == DataStyle::Special && random.chance(0.7)) {
    recipe.plant.values = specialValues(type);
    random.shuffle(recipe.plant.values);
    recipe.plant.every = random.pick({1, 2, 5, 13, 101});
    recipe.plant.first =
        random.between(0, std::min(recipe.plant.every, descriptor.elementCount()) - 1);
  } else if (style == DataStyle::Wide && role != Role::Exponent) {
    recipe = {.kind = Recipe::kMagnitudes};
    if (role == Role::Positive) recipe.negated = 0;
  } else if (style == DataStyle::Cancelling && role == Role::Data && lowest(type) < 0) {
    recipe = {.kind = Recipe::kCancelling, .max = type == DataType::Float32 ? 10000 : 30};
  }
  return recipe;
}

}  // namespace

Shape Drafter::shape(std::int64_t rank, std::int64_t maxElements) {
  Shape result;
  std::int64_t room = random.between(1, std::max<std::int64_t>(maxElements, 1));
  for (std::int64_t left = rank; left > 0; --left) {
    const std::int64_t fair = wholeRoot(room, left);
    const std::int64_t most = random.chance(0.15) ? room : std::min(room, 2 * fair);
    result.push_back(random.chance(0.1) ? 1 : random.between((fair + 1) / 2, most));
    room /= result.back();
  }
  random.shuffle(result);
  return result;
}

std::int64_t Drafter::dimension(std::int64_t otherElements) {
  const std::int64_t room = std::max<std::int64_t>(settings_.maxElements / otherElements, 2);
  return random.between(1, std::min(room, random.pick<std::int64_t>({4, 9, 20, 70, 300})));
}

std::int64_t Drafter::divisorOf(std::int64_t number) {
  Ints divisors;
  for (std::int64_t divisor = 1; divisor * divisor <= number; ++divisor) {
    if (number % divisor == 0) divisors.insert(divisors.end(), {divisor, number / divisor});
  }
  return random.pick(divisors);
}

Ints Drafter::axes(std::int64_t rank) {
  Ints all = axisRange(0, rank);
  random.shuffle(all);
  all.resize(random.chance(0.1) ? 0 : random.between(std::min<std::int64_t>(rank, 1), rank));
  return all;
}

Shape Drafter::shrunk(Shape shape) {
  if (random.chance(0.4)) return shape;
  shape.erase(shape.begin(), shape.begin() + random.between(0, std::ssize(shape)));
  for (std::int64_t& size : shape) size = random.chance(0.4) ? 1 : size;
  return shape;
}

Shape Drafter::grown(Shape shape) {
  while (std::ssize(shape) < kMaxRank && random.chance(0.25)) shape.insert(shape.begin(), 1);
  for (std::int64_t& size : shape) {
    if (size == 1 && random.chance(0.6)) size = dimension(elementCount(shape));
  }
  return shape;
}

Operand Drafter::add(Tensor values) {
  const std::string name = fmt::format("x{}", leaves_++);
  if (random.chance(settings_.constantShare)) {
    const Operand constant = builder_.constant(std::move(values));
    builder_.setName(constant, name);
    return constant;
  }
  return builder_.input(name, inputs_.emplace(name, std::move(values)).first->second.descriptor());
}

Operand Drafter::operand(const Descriptor& descriptor, Role role) {
  if (role == Role::Data || role == Role::Truth) {
    for (const Operand& earlier : offered_) {
      if (earlier.descriptor() == descriptor && random.chance(0.4)) return earlier;
    }
  }
  Recipe recipe = styledRecipe(descriptor, role, settings_.style, random);
  recipe.seed = random.bits();
  return add(generate(recipe, descriptor));
}

Operand Drafter::optional(const Descriptor& descriptor, Role role) {
  return random.chance(0.5) ? operand(descriptor, role) : Operand{};
}

Operand Drafter::indices(const Shape& shape, const Ints& extents) {
  const DataType type = random.pick({DataType::Int32, DataType::Uint32, DataType::Int64});
  const bool signedIndices = type != DataType::Uint32 && random.chance(0.5);
  Tensor values({type, shape});
  for (std::int64_t i = 0; i < values.size(); ++i) {
    const std::int64_t extent = extents[i % std::ssize(extents)];
    const auto end = static_cast<Number>(extent);
    values.set(i, settings_.style == DataStyle::Special && random.chance(0.3)
                      ? random.pick({end, -end - 1, lowest(type), highest(type), Number{0x1p32}})
                      : random.between(signedIndices ? -extent : 0, extent - 1));
  }
  return add(std::move(values));
}

Case Drafter::finish(std::string name, const NamedOperands& outputs) const {
  Case result{std::move(name), builder_.build(outputs), std::vector<Tensor>{}};
  for (const Port& port : result.graph.inputs) result.inputs->push_back(inputs_.at(port.name));
  return result;
}

}  // namespace nnconform::generator
