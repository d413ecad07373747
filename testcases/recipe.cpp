#include "testcases/recipe.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "opset/require.h"
#include "testcases/random.h"

namespace nnconform {
namespace {

/// The most values that a shuffle draws from, unless the tensor has more elements.
constexpr std::int64_t kLongestShuffle = 1 << 20;

struct Bounds {
  Number min;
  Number max;
};

/// The recipe's bounds, or its kind's, within the data type's.
Bounds boundsOf(const Recipe& recipe, const Descriptor& descriptor) {
  const DataType type = descriptor.dataType;
  const auto within = [&](Number min, Number max) -> Bounds {
    return {std::clamp(recipe.min.value_or(min), lowest(type), highest(type)),
            std::clamp(recipe.max.value_or(max), lowest(type), highest(type))};
  };
  switch (recipe.kind) {
    case Recipe::kUniform:
      return isFloat(type) ? within(-1, 1) : within(-100, 100);
    case Recipe::kIntegers:
      return within(-4, 4);
    case Recipe::kMagnitudes: {
      const auto [min, max] = within(0, highest(type));
      return {std::max(min, smallest(type)), max};
    }
    case Recipe::kCancelling:
      return within(1, 1000);
    case Recipe::kPatterns:
      return {recipe.min.value_or(0), recipe.max.value_or(UINT32_MAX)};
    default:
      return within(0, highest(type));
  }
}

/// How many values a ramp has before it starts again, or at least as many as are needed.
std::int64_t rampLength(const Recipe& recipe, const Descriptor& descriptor) {
  const auto [min, max] = boundsOf(recipe, descriptor);
  const double steps = static_cast<double>(max - min) / recipe.step;
  const std::int64_t most = recipe.max ? kMaxDimension : descriptor.elementCount() - 1;
  return static_cast<std::int64_t>(std::min(steps, static_cast<double>(most))) + 1;
}

/// Whether a `double` holds `first + i * step`, and each of its terms, for every i below `count`.
bool isExactInDouble(Number first, Number step, Number count) {
  const Number span = (count - 1) * step;
  const Number magnitude = std::max({std::abs(first), std::abs(first + span), span});
  if (magnitude <= 0x1p53L) return true;  // Only fractions, which an integer type drops, are lost.
  const Number ulp = std::ldexp(1.0L, std::ilogb(magnitude) - 52);
  return std::fmod(first, ulp) == 0 && (count == 1 || std::fmod(step, ulp) == 0);
}

/// Steps are taken in `double`, which does not hold every 64-bit integer.
void requireExactSteps(DataType type, Number first, Number step, Number count) {
  if (isFloat(type) || byteSize(type) < 8 || isExactInDouble(first, step, count)) return;
  fail(ErrorKind::BadFile,
       "the {} values from {:.0f} to {:.0f} in steps of {} would lose bits, since steps are exact "
       "only up to 2^53; list the values instead",
       name(type), first, first + (count - 1) * step, step);
}

void validateRamp(const Recipe& recipe, const Descriptor& descriptor) {
  const auto [min, max] = boundsOf(recipe, descriptor);
  const std::int64_t size = descriptor.elementCount();
  std::int64_t count = rampLength(recipe, descriptor);
  if (recipe.kind == Recipe::kRamp) {
    count = std::min(count, (size - 1) / recipe.stride + 1);
  } else if (count > std::max(size, kLongestShuffle)) {
    fail(ErrorKind::BadFile, "a shuffle may draw from at most {} values", kLongestShuffle);
  }
  const DataType type = descriptor.dataType;
  requireExactSteps(type, min, recipe.step, count);
  // The length is computed in `double` too, where `max - min` may round up to one more step.
  const Number last = min + (count - 1) * Number{recipe.step};
  if (!isFloat(type) && last >= max + 1) {
    fail(ErrorKind::BadFile, "the ramp would reach {:.0f}, which is above max, {:.0f}", last, max);
  }
}

/// For the recipes that draw whole numbers from `bounds`, and multiply them by `step`.
void validateWholeNumbers(DataType type, Bounds bounds, double step) {
  const Number first = std::ceil(bounds.min);
  const Number last = std::floor(bounds.max);
  if (first > last) {
    fail(ErrorKind::BadFile, "there is no whole number from min, {}, to max, {}", bounds.min,
         bounds.max);
  }
  if (step != 1) {
    requireExactSteps(type, first * step, step, last - first + 1);
    return;
  }
  for (const Number bound : {first, last}) {
    const Number rounded = castNumber(bound, type);
    if (rounded >= bounds.min && rounded <= bounds.max) continue;
    fail(ErrorKind::BadFile, "{} rounds {} to {}, which is outside min, {}, and max, {}",
         name(type), bound, rounded, bounds.min, bounds.max);
  }
}

/// Sets each element, in order, to `next(index)`.
template <class Next>
void fillWith(Tensor& tensor, Next next) {
  const std::int64_t size = tensor.size();
  for (std::int64_t i = 0; i < size; ++i) tensor.set(i, next(i));
}

void fillWholeNumbers(Tensor& tensor, Bounds bounds, double step, Random& random) {
  const Number first = std::ceil(bounds.min);
  const auto span =
      static_cast<std::uint64_t>(std::clamp<Number>(std::floor(bounds.max) - first, 0, UINT64_MAX));
  fillWith(tensor, [&](std::int64_t) -> Number {
    const Number whole = first + (span == UINT64_MAX ? random.bits() : random.bits() % (span + 1));
    return step == 1 ? whole : static_cast<double>(whole) * step;
  });
}

void fillMagnitudes(Tensor& tensor, Bounds bounds, Random& random) {
  const int lowestPower = std::ilogb(bounds.min);
  const int highestPower = std::ilogb(bounds.max);
  const bool whole = !isFloat(tensor.dataType());
  fillWith(tensor, [&](std::int64_t) -> Number {
    const auto power = static_cast<int>(random.between(lowestPower, highestPower));
    if (whole) {
      const Number value = (random.bits() | 1ULL << 63) >> (63 - power);
      return std::clamp(value, bounds.min, bounds.max);
    }
    const double low = std::max(std::ldexp(1.0, power), static_cast<double>(bounds.min));
    const double high = std::min(std::ldexp(2.0, power), static_cast<double>(bounds.max));
    return low + (high - low) * random.unit();
  });
}

void fillCancelling(Tensor& tensor, Bounds bounds, std::int64_t stride, Random& random) {
  fillWith(tensor, [&](std::int64_t i) {
    const double draw = 2 * random.unit() - 1;
    if (i / stride % 2 == 0) return static_cast<double>(bounds.max) * draw;
    return static_cast<double>(bounds.min) * draw - static_cast<double>(tensor.get(i - stride));
  });
}

void fillShuffled(Tensor& tensor, const Recipe& recipe, Number first, Random& random) {
  std::vector<std::int32_t> deck(rampLength(recipe, tensor.descriptor()));
  std::iota(deck.begin(), deck.end(), 0);
  const std::int64_t size = tensor.size();
  for (std::int64_t lane = 0; lane < std::min(recipe.stride, size); ++lane) {
    for (std::int64_t i = lane; i < size; i += recipe.stride) {
      const std::int64_t dealt = i / recipe.stride % std::ssize(deck);
      std::swap(deck[dealt], deck[random.between(dealt, std::ssize(deck) - 1)]);
      tensor.set(i, static_cast<double>(first) + deck[dealt] * recipe.step);
    }
  }
}

void fillRamp(Tensor& tensor, const Recipe& recipe, Number first) {
  const std::int64_t length = rampLength(recipe, tensor.descriptor());
  const auto valueAt = [&](std::int64_t i) {
    return static_cast<double>(first) +
           static_cast<double>(i / recipe.stride % length) * recipe.step;
  };
  if (recipe.kind == Recipe::kRamp) return fillWith(tensor, valueAt);
  const std::int64_t width = byteSize(tensor.dataType());
  fillWith(tensor, [&](std::int64_t i) {
    const auto pattern = static_cast<std::uint64_t>(valueAt(i));
    std::memcpy(&tensor.bytes()[i * width], &pattern, width);
    return tensor.get(i);
  });
}

void fillByKind(Tensor& tensor, const Recipe& recipe, Random& random) {
  const Bounds bounds = boundsOf(recipe, tensor.descriptor());
  switch (recipe.kind) {
    case Recipe::kUniform:
      if (!isFloat(tensor.dataType())) return fillWholeNumbers(tensor, bounds, 1, random);
      return fillWith(
          tensor, [&, min = static_cast<double>(bounds.min), max = static_cast<double>(bounds.max)](
                      std::int64_t) { return min + (max - min) * random.unit(); });
    case Recipe::kIntegers:
      return fillWholeNumbers(tensor, bounds, recipe.step, random);
    case Recipe::kMagnitudes:
      return fillMagnitudes(tensor, bounds, random);
    case Recipe::kCancelling:
      return fillCancelling(tensor, bounds, recipe.stride, random);
    case Recipe::kChoice:
      return fillWith(tensor, [&](std::int64_t) { return random.pick(recipe.values); });
    case Recipe::kCycle:
      return fillWith(tensor, [&](std::int64_t i) {
        return recipe.values[i / recipe.stride % std::ssize(recipe.values)];
      });
    case Recipe::kShuffle:
      return fillShuffled(tensor, recipe, bounds.min, random);
    default:
      return fillRamp(tensor, recipe, bounds.min);
  }
}

}  // namespace

void validate(const Recipe& recipe, const Descriptor& descriptor) {
  const auto check = [](bool holds, std::string_view rule) {
    if (!holds) throw Error(ErrorKind::BadFile, std::string(rule));
  };
  const bool listed = recipe.kind == Recipe::kChoice || recipe.kind == Recipe::kCycle;
  check(listed != recipe.values.empty(), "values is needed by choice and cycle, and by no other");
  const auto [min, max] = boundsOf(recipe, descriptor);
  if (!(min <= max)) fail(ErrorKind::BadFile, "min is {}, and must be at most max, {}", min, max);
  check(recipe.step > 0 && std::isfinite(recipe.step), "step must be finite and above 0");
  for (const double share : {recipe.density, recipe.negated.value_or(0)}) {
    check(share >= 0 && share <= 1, "density and negated must be from 0 to 1");
  }
  check(recipe.kind != Recipe::kPatterns ||
            (min >= 0 && max <= UINT32_MAX && !kFourBitIntegers.contains(descriptor.dataType)),
        "patterns are from 0 to 4294967295, and are not for four-bit types");
  const DataType type = descriptor.dataType;
  if (recipe.kind == Recipe::kRamp || recipe.kind == Recipe::kShuffle) {
    validateRamp(recipe, descriptor);
  } else if (recipe.kind == Recipe::kIntegers) {
    validateWholeNumbers(type, {min, max}, recipe.step);
  } else if (!isFloat(type) &&
             (recipe.kind == Recipe::kUniform || recipe.kind == Recipe::kMagnitudes)) {
    validateWholeNumbers(type, {min, max}, 1);
  }
  const std::int64_t size = descriptor.elementCount();
  if (recipe.plant.first < -size || recipe.plant.first >= size) {
    fail(ErrorKind::BadFile, "first is {}, and there are {} elements", recipe.plant.first, size);
  }
}

Tensor generate(const Recipe& recipe, const Descriptor& descriptor) {
  validate(recipe, descriptor);
  Tensor tensor(descriptor);
  Random random(recipe.seed);
  fillByKind(tensor, recipe, random);

  const bool signedMagnitudes =
      recipe.kind == Recipe::kMagnitudes && lowest(descriptor.dataType) < 0;
  const double negated = recipe.negated.value_or(signedMagnitudes ? 0.5 : 0);
  if (negated > 0 || recipe.density < 1) {
    fillWith(tensor, [&](std::int64_t i) {
      if (!random.chance(recipe.density)) return recipe.background;
      return random.chance(negated) ? -tensor.get(i) : tensor.get(i);
    });
  }
  const auto& [values, first, every] = recipe.plant;
  if (values.empty()) return tensor;
  std::size_t planted = 0;
  for (std::int64_t i = first < 0 ? first + tensor.size() : first; i < tensor.size(); i += every) {
    tensor.set(i, values[planted++ % values.size()]);
  }
  return tensor;
}

Number smallest(DataType type) {
  return type == DataType::Float32 ? 0x1p-149 : type == DataType::Float16 ? 0x1p-24 : 1;
}

Number smallestNormal(DataType type) {
  return type == DataType::Float32 ? 0x1p-126 : type == DataType::Float16 ? 0x1p-14 : 1;
}

std::vector<Number> specialValues(DataType type) {
  const Number top = highest(type);
  const Number bottom = lowest(type);
  if (isFloat(type)) {
    const Number least = smallest(type);
    return {0,   -0.0,   1,     -1,     NAN, INFINITY, -INFINITY, smallestNormal(type),
            top, bottom, least, -least, 0.5, -2.5,     2,         -3};
  }
  // The last four are the first integers that a float16, float32 or double cannot hold.
  const std::initializer_list<Number> candidates = {
      0,  1,  -1,         top,     bottom, 2,          -2,          3,
      -7, 13, bottom + 1, top - 1, 2049,   0x1p24 + 1, -0x1p24 - 1, Number{0x1p53} + 1};
  std::vector<Number> values;
  for (const Number value : candidates) {
    if (value < bottom || value > top || std::ranges::count(values, value) != 0) continue;
    values.push_back(value);
  }
  // These two are neighbours only if they are read as unsigned.
  if (bottom == 0) values.insert(values.end(), {(top - 1) / 2, (top + 1) / 2});
  return values;
}

}  // namespace nnconform
