// Arithmetic, logic, activations, casts and quantization: each is one map.

#include <cmath>

#include "accelerated/compiler/lowering/rules.h"
#include "opset/operators/activation.h"

namespace nnconform::compiler {
namespace {

using Terms = std::vector<Term>;
using Definition = std::function<Term(const Site&, const Terms&)>;

Rule mapRule(Definition definition, Term (Formula::*load)(const View&) = &Formula::load) {
  return [definition = std::move(definition), load](const Site& site) -> Views {
    Formula formula(site.emitter);
    Terms terms;
    for (const View& input : site.inputs) terms.push_back((formula.*load)(input));
    return {formula.store(definition(site, terms), site.type())};
  };
}

/// For an operator with jumps, where a wider intermediate would change more than the last bit.
Rule steppedRule(Definition definition) {
  return mapRule(std::move(definition), &Formula::loadRounded);
}

Definition instruction(Op op) {
  return [op](const Site&, const Terms& x) {
    return x.size() == 1 ? compute(op, {x[0]}) : compute(op, {x[0], x[1]});
  };
}

Rule comparison(Op op, bool swapped = false) {
  return steppedRule([op, swapped](const Site&, const Terms& x) {
    return swapped ? compare(op, x[1], x[0]) : compare(op, x[0], x[1]);
  });
}

/// An option, rounded to the operator's data type.
Term optionTerm(const Site& site, Term like, Number value) {
  return like.formula->constant(site.type(), value);
}

template <class Struct>
Term affine(const Site& site, Term x) {
  const auto& [alpha, beta] = site.options<Struct>();
  return mulAdd(x, optionTerm(site, x, alpha), optionTerm(site, x, beta));
}

Term definePow(const Site& site, const Terms& x) {
  const Storage& exponent = site.emitter.storageOf(site[1]);
  const bool squares = exponent.kind == Storage::kConstant && site[1].elementCount() == 1 &&
                       exponent.data->get(site[1].offset) == 2;
  return squares ? x[0] * x[0] : compute(Op::Pow, {x[0], x[1]});
}

Term defineCast(const Site& site, const Terms& x) {
  // An integer that float32 would round is beyond float16, so this never rounds twice.
  const Term value = convert(x[0], site.type());
  return site.type() == DataType::Float16 ? compute(Op::RoundToHalf, {value}) : value;
}

Term defineClamp(const Site& site, const Terms& x) {
  const auto& [low, high] = site.options<ClampOptions>();
  return clamp(x[0], castNumber(low, site.type()), castNumber(high, site.type()));
}

/// Splits each axis in blocks, so that the scale and the zero point broadcast over the input.
Rule blockwise(Rule rule) {
  return [rule = std::move(rule)](Site site) {
    Shape elements;
    Shape blocks;
    for (std::int64_t axis = 0; axis < site[0].rank(); ++axis) {
      const std::int64_t count = site[1].shape[axis];
      elements.insert(elements.end(), {count, site[0].shape[axis] / count});
      blocks.insert(blocks.end(), {count, 1});
    }
    site.inputs = {site[0].split(elements), site[1].split(blocks), site[2].split(blocks)};
    if (byteSize(site[2].type) == 1 &&
        site.emitter.target().canAllocate(DataType::Float32, site[2].elementCount())) {
      // Converted once for each block, and not for each element.
      Formula formula(site.emitter);
      site.inputs[2] =
          formula.store(convert(formula.load(site[2]), DataType::Float32), DataType::Float32);
    }
    return rule(site);
  };
}

Term defineQuantize(const Site& site, const Terms& x) {
  const DataType type = site.type();
  if (byteSize(type) == 1) {
    const Term steps = compute(Op::Quantize, {x[0], x[1], convert(x[2], DataType::Float32)});
    return convert(widened(type) == type ? steps : clamp(steps, lowest(type), highest(type)), type);
  }
  // A 32-bit zero point does not fit in float32, so it is added as an int64.
  constexpr Number kBeyondAnyType = 0x1p40;
  const Term steps = compute(Op::Quantize, {x[0], x[1], literal(x[0], 0)});
  const Term sum = convert(clamp(steps, -kBeyondAnyType, kBeyondAnyType), DataType::Int64) +
                   convert(x[2], DataType::Int64);
  return convert(clamp(sum, lowest(type), highest(type)), type);
}

Term defineDequantize(const Site& site, const Terms& x) {
  const DataType exact = byteSize(site[0].type) == 1 ? DataType::Float32 : DataType::Int64;
  return convert(convert(x[0], exact) - convert(x[2], exact), DataType::Float32) * x[1];
}

Rules activationRules() {
  return {
      {"clamp", mapRule(defineClamp)},
      {"elu", mapRule([](const Site& site, const Terms& x) {
         return compute(Op::Elu, {x[0], optionTerm(site, x[0], site.options<EluOptions>().alpha)});
       })},
      {"hardSigmoid", mapRule([](const Site& site, const Terms& x) {
         return clamp(affine<HardSigmoidOptions>(site, x[0]), 0, 1);
       })},
      {"leakyRelu", mapRule([](const Site& site, const Terms& x) {
         const Term alpha = optionTerm(site, x[0], site.options<LeakyReluOptions>().alpha);
         return compute(Op::Prelu, {x[0], alpha});
       })},
      {"linear",
       mapRule([](const Site& site, const Terms& x) { return affine<LinearOptions>(site, x[0]); })},
      {"relu",
       mapRule([](const Site&, const Terms& x) { return activate(Activation::Relu, x[0]); })},
  };
}

}  // namespace

Rules elementwiseRules() {
  Rules rules = {
      {"cast", steppedRule(defineCast)},
      {"dequantizeLinear", blockwise(mapRule(defineDequantize))},
      {"equal", comparison(Op::Equal)},
      {"greater", comparison(Op::Less, true)},
      {"greaterOrEqual", comparison(Op::LessOrEqual, true)},
      {"isInfinite", steppedRule([](const Site&, const Terms& x) {
         return compare(Op::Equal, compute(Op::Abs, {x[0]}), literal(x[0], INFINITY));
       })},
      {"isNaN",
       mapRule([](const Site&, const Terms& x) { return compare(Op::NotEqual, x[0], x[0]); })},
      {"lesser", comparison(Op::Less)},
      {"lesserOrEqual", comparison(Op::LessOrEqual)},
      {"logicalNot", mapRule([](const Site&, const Terms& x) {
         return compare(Op::Equal, x[0], literal(x[0], 0));
       })},
      {"notEqual", comparison(Op::NotEqual)},
      {"pow", mapRule(definePow)},
      {"quantizeLinear", blockwise(steppedRule(defineQuantize))},
      {"reciprocal", mapRule([](const Site&, const Terms& x) { return literal(x[0], 1) / x[0]; })},
      {"where", mapRule([](const Site&, const Terms& x) {
         return compute(Op::Select, {x[0], x[1], x[2]});
       })},
  };
  rules.merge(activationRules());
  using Named = std::initializer_list<std::pair<std::string_view, Op>>;
  for (const auto& [name, op] : Named{{"abs", Op::Abs},           {"add", Op::Add},
                                      {"cos", Op::Cos},           {"div", Op::Div},
                                      {"erf", Op::Erf},           {"exp", Op::Exp},
                                      {"gelu", Op::Gelu},         {"hardSwish", Op::HardSwish},
                                      {"log", Op::Log},           {"logicalAnd", Op::And},
                                      {"logicalOr", Op::Or},      {"logicalXor", Op::Xor},
                                      {"max", Op::Max},           {"min", Op::Min},
                                      {"mul", Op::Mul},           {"neg", Op::Neg},
                                      {"prelu", Op::Prelu},       {"sigmoid", Op::Sigmoid},
                                      {"sin", Op::Sin},           {"softplus", Op::Softplus},
                                      {"softsign", Op::Softsign}, {"sqrt", Op::Sqrt},
                                      {"sub", Op::Sub},           {"tan", Op::Tan},
                                      {"tanh", Op::Tanh}}) {
    rules[name] = mapRule(instruction(op));
  }
  for (const auto& [name, op] : Named{{"ceil", Op::Ceil},
                                      {"floor", Op::Floor},
                                      {"roundEven", Op::RoundEven},
                                      {"sign", Op::Sign}}) {
    rules[name] = steppedRule(instruction(op));
  }
  return rules;
}

}  // namespace nnconform::compiler
