// The rules for element-wise, indexing, movement and reducing operators.

#include <algorithm>

#include "opset/operators/activation.h"
#include "opset/operators/elementwise.h"
#include "opset/operators/indexing.h"
#include "opset/operators/movement.h"
#include "opset/operators/reduction.h"
#include "testcases/generator/draft.h"

namespace nnconform::generator {
namespace {

void randomizeField(Random& random, const Field& field, bool exact) {
  const auto real = [&] {
    if (field.name == "epsilon") return random.pick({1e-3, 0.125, 1.0});
    return exact ? random.pick({-2.0, -1.0, 0.0, 0.5, 2.0}) : 4 * random.unit() - 2;
  };
  std::visit(Overloaded{
                 [&](bool* value) { *value = random.chance(0.5); },
                 [&](double* value) { *value = random.chance(0.3) ? *value : real(); },
                 [&](Choice choice) { *choice.index = random.between(0, choice.names.size() - 1); },
                 [&](std::vector<Activation>* list) {
                   if (random.chance(0.5)) return;
                   for (Activation& item : *list) {
                     item = static_cast<Activation>(random.between(0, 2));
                   }
                 },
                 [](auto) {},
             },
             field.value);
}

Number anyBound(Draft& draft) {
  const bool special = draft.drafter.settings().style == DataStyle::Special;
  if (special && draft.random.chance(0.3)) {
    return draft.random.pick<Number>({-INFINITY, INFINITY, lowest(draft.x.dataType()), 1e30});
  }
  const double scale = isFloat(draft.x.dataType()) ? 0.5 : 1;
  return scale * static_cast<double>(draft.random.between(-6, 6));
}

void draftBinary(Draft& draft) {
  const std::string_view op = draft.call.op->name;
  const Role role = op == "div"   ? Role::Divisor
                    : op == "pow" ? Role::Exponent
                                  : mainRole(*draft.call.op);
  const Shape& shape = draft.x.shape();
  draft.add(draft.drafter.shrunk(draft.random.chance(0.3) ? draft.drafter.grown(shape) : shape),
            role);
  if (role == mainRole(*draft.call.op) && draft.random.chance(0.4)) {
    std::swap(draft.call.inputs[0], draft.call.inputs[1]);
  }
}

void draftWhere(Draft& draft) {
  draftBinary(draft);
  const Shape shape = draft.drafter.shrunk(draft.x.shape());
  draft.call.inputs.insert(draft.call.inputs.begin(),
                           draft.drafter.operand({DataType::Uint8, shape}, Role::Truth));
}

void draftClamp(Draft& draft) {
  auto& [low, high] = draft.options<ClampOptions>();
  if (draft.random.chance(0.8)) low = anyBound(draft);
  if (draft.random.chance(0.8)) high = anyBound(draft);
  if (low > high) std::swap(low, high);
}

void draftIndexing(Draft& draft) {
  const std::string_view op = draft.call.op->name;
  const Shape& input = draft.x.shape();
  const std::int64_t room = draft.drafter.settings().maxElements;
  if (op.ends_with("ND")) {
    const Ints extents(input.begin(), input.begin() + draft.anyAxis() + 1);
    Shape shape = draft.drafter.shape(draft.random.between(0, 3),
                                      room / elementCount(input) * elementCount(extents));
    Shape updates = shape;
    updates.insert(updates.end(), input.begin() + std::ssize(extents), input.end());
    shape.push_back(std::ssize(extents));
    draft.call.inputs.push_back(draft.drafter.indices(shape, extents));
    if (op == "scatterND") draft.add(updates);
    return;
  }
  const std::int64_t axis = draft.options<IndexAxisOptions>().axis = draft.anyAxis();
  const std::int64_t others = elementCount(input) / input[axis];
  Shape shape = input;
  shape[axis] = draft.drafter.dimension(others);
  if (op == "gather") shape = draft.drafter.shape(draft.random.between(0, 3), room / others);
  draft.call.inputs.push_back(draft.drafter.indices(shape, {input[axis]}));
  if (op == "scatterElements") draft.add(shape);
}

void draftConcat(Draft& draft) {
  const std::int64_t axis = draft.options<ConcatOptions>().axis = draft.anyAxis();
  for (int more = draft.random.pick({0, 1, 1, 1, 2, 3, 9}); more > 0; --more) {
    Shape shape = draft.x.shape();
    if (draft.random.chance(0.7)) shape[axis] = draft.random.between(1, shape[axis]);
    draft.add(shape);
  }
  draft.random.shuffle(draft.call.inputs);
}

void draftReshape(Draft& draft) {
  Shape& shape = draft.options<NewShapeOptions>().newShape;
  std::int64_t rest = draft.x.descriptor().elementCount();
  for (int axes = draft.random.pick({0, 1, 1, 2, 2, 3, 3, 3, 4, 7}); axes > 0; --axes) {
    rest /= shape.emplace_back(draft.drafter.divisorOf(rest));
  }
  if (rest > 1 || !shape.empty()) shape.push_back(rest);
  draft.random.shuffle(shape);
}

void draftPad(Draft& draft) {
  auto& options = draft.options<PadOptions>();
  for (const std::int64_t size : draft.x.shape()) {
    const std::int64_t most = options.mode == PaddingMode::Reflection ? size - 1 : size + 2;
    const bool pads = draft.random.between(0, draft.x.rank()) < 2;
    options.beginningPadding.push_back(pads ? draft.random.between(0, most) : 0);
    options.endingPadding.push_back(pads ? draft.random.between(0, most) : 0);
  }
  if (draft.random.chance(0.6)) options.value = anyBound(draft);
}

void draftSlice(Draft& draft) {
  auto& options = draft.options<SliceOptions>();
  for (const std::int64_t size : draft.x.shape()) {
    const bool whole = draft.random.chance(0.4);
    options.sizes.push_back(whole ? size : draft.random.between(1, size));
    options.starts.push_back(draft.random.between(0, size - options.sizes.back()));
  }
  if (draft.random.chance(0.7)) options.strides = draft.list(draft.x.rank(), 1, 3);
}

void draftSplit(Draft& draft) {
  auto& [splits, axis] = draft.options<SplitOptions>();
  axis = draft.anyAxis();
  std::int64_t rest = draft.x.shape()[axis];
  splits = draft.drafter.divisorOf(rest);
  constexpr std::int64_t kMostEqualParts = 16;
  if (std::get<std::int64_t>(splits) <= kMostEqualParts && draft.random.chance(0.5)) return;
  Ints sizes;
  while (rest > 0) rest -= sizes.emplace_back(draft.random.between(1, rest));
  splits = sizes;
}

void draftTranspose(Draft& draft) {
  Ints permutation = axisRange(0, draft.x.rank());
  draft.random.shuffle(permutation);
  if (draft.random.chance(0.8)) draft.options<TransposeOptions>().permutation = permutation;
}

void draftTile(Draft& draft) {
  for (std::int64_t axis = 0; axis < draft.x.rank(); ++axis) {
    const bool repeats = draft.random.between(0, draft.x.rank()) < 2;
    draft.options<TileOptions>().repetitions.push_back(repeats ? draft.random.between(1, 4) : 1);
  }
}

void draftTriangular(Draft& draft) {
  const std::int64_t reach = std::max(draft.x.shape().back(), draft.x.shape().end()[-2]);
  draft.options<TriangularOptions>().diagonal = draft.random.chance(0.1)
                                                    ? draft.random.pick({INT32_MIN, INT32_MAX})
                                                    : draft.random.between(-reach, reach);
}

void draftArgMinMax(Draft& draft) {
  auto& options = draft.options<ArgMinMaxOptions>();
  options.axis = draft.anyAxis();
  options.outputDataType = draft.random.pick({DataType::Int32, DataType::Int64});
}

/// For an operator of one input, whose only options that depend on it are an axis or some axes.
void draftAxes(Draft& draft) {
  for (const Field& field : draft.call.options.fields()) {
    if (field.name == "axis") *std::get<std::int64_t*>(field.value) = draft.anyAxis();
    if (field.name == "axes") *std::get<std::optional<Ints>*>(field.value) = draft.optionalAxes();
  }
}

DraftRule ruleFor(const Operator& op) {
  static const std::map<std::string_view, DraftRule> kRules = {
      {"argMax", draftArgMinMax},
      {"argMin", draftArgMinMax},
      {"clamp", draftClamp},
      {"concat", draftConcat},
      {"expand",
       [](Draft& draft) {
         draft.options<NewShapeOptions>().newShape = draft.drafter.grown(draft.x.shape());
       }},
      {"pad", draftPad},
      {"reshape", draftReshape},
      {"slice", draftSlice},
      {"split", draftSplit},
      {"tile", draftTile},
      {"transpose", draftTranspose},
      {"triangular", draftTriangular},
      {"where", draftWhere},
  };
  if (const auto found = kRules.find(op.name); found != kRules.end()) return found->second;
  if (const DraftRule rule = layerRuleFor(op)) return rule;
  if (op.inputs.size() == 1) return draftAxes;
  return op.inputs[1].name == "indices" ? draftIndexing : draftBinary;
}

}  // namespace

std::size_t mainInput(const Operator& op) { return op.name == "where" ? 1 : 0; }

Role mainRole(const Operator& op) {
  if (op.name.starts_with("logical")) return Role::Truth;
  if (op.name == "reciprocal") return Role::Divisor;
  const bool positive =
      op.name == "log" || op.name == "sqrt" || op.name == "pow" || op.name == "reduceLogSum";
  return positive ? Role::Positive : Role::Data;
}

Call draftCall(Drafter& drafter, const Operator& op, const Operand& x) {
  Call call{&op, {x}, op.defaults};
  for (const Field& field : call.options.fields()) {
    randomizeField(drafter.random, field, drafter.settings().style == DataStyle::Exact);
  }
  Draft draft{drafter, drafter.random, call, x};
  ruleFor(op)(draft);
  return call;
}

}  // namespace nnconform::generator
