// The transformer operators of opset 23.

#include <cmath>

#include "opset/onnx/element_type.h"
#include "opset/onnx/import/lowerings.h"
#include "opset/operators/normalization.h"

namespace nnconform::onnx {
namespace {

/// Batch, head, position and feature. An input of rank 3 has its heads side by side.
Operand byHead(NodeReader& n, std::size_t input, std::string_view attribute) {
  const Operand x = n[input];
  const std::int64_t heads = n.integer(attribute, 0);
  expect(x.rank() == 3 || x.rank() == 4, "input {} has rank {}, and must have 3 or 4", input,
         x.rank());
  if (x.rank() == 4) return x;
  const Shape& shape = x.shape();
  return transpose(
      reshape(x, {shape[0], shape[1], heads, shape[2] / checkedSize(attribute, heads)}),
      {0, 2, 1, 3});
}

/// Back to the layout of the first input.
Operand likeFirstInput(NodeReader& n, const Operand& y) {
  if (n[0].rank() == 4) return y;
  const Shape& shape = y.shape();
  return reshape(transpose(y, {0, 2, 1, 3}), {shape[0], shape[2], shape[1] * shape[3]});
}

/// Repeats each head of the keys or values for the query heads that share it.
Operand forEachQueryHead(const NodeReader& n, const Operand& x, std::int64_t heads) {
  expect(heads % x.shape()[1] == 0, "{} query heads cannot share {}", heads, x.shape()[1]);
  Ints sources = n.tablePositions(heads);
  for (std::int64_t& source : sources) source /= heads / x.shape()[1];
  return gathered(x, 1, sources);
}

enum AttentionInput : std::uint8_t {
  kQuery,
  kKey,
  kValue,
  kMask,
  kPastKey,
  kPastValue,
  kKeyCounts
};

/// Adds the masks to `scores`, which must broadcast to `queryCount` rows of all the keys.
Operand applyMasks(NodeReader& n, Operand scores, std::int64_t queryCount) {
  const std::int64_t keys = scores.shape()[3];
  const Operand hidden = scalar(scores, -INFINITY);
  if (const Operand mask = n.optional(kMask)) {
    const std::int64_t last = fromFront(-1, mask.rank());
    const Operand bias = mask.dataType() == DataType::Uint8
                             ? select(mask, scalar(scores, 0), hidden)
                             : converted(mask, scores.dataType());
    // Opset 23 broadcasts the mask along the keys, and later ones pad it.
    const bool broadcasts = n.opset() < 24 && mask.shape()[last] == 1;
    scores = scores + padAxis(bias, last, 0, broadcasts ? 0 : keys - mask.shape()[last], -INFINITY);
  }
  const Operand keyPositions = indexList(scores, n.tablePositions(keys));
  if (n.flag("is_causal")) {
    Ints latest = n.tablePositions(queryCount);
    for (std::int64_t& key : latest) key += n.optional(kPastKey) ? n[kPastKey].shape()[2] : 0;
    const Operand limits = alongAxis(indexList(scores, latest), 0, 2);
    scores = select(apply("lesserOrEqual", {keyPositions, limits}), scores, hidden);
  }
  if (n.optional(kKeyCounts)) {
    refuseUnless(!n.flag("is_causal"),
                 "ONNX does not say how nonpad_kv_seqlen moves a causal mask");
    const Operand counts = alongAxis(cast(n[kKeyCounts], DataType::Int32), 0, 4);
    scores = select(apply("lesser", {keyPositions, counts}), scores, hidden);
  }
  return scores;
}

/// Zeroes each row of `probabilities` whose keys are all masked, and whose softmax is thus NaN.
Operand zeroMaskedRows(NodeReader& n, const Operand& probabilities) {
  if (!n.optional(kMask) && !n.optional(kKeyCounts)) return probabilities;
  const Shape& shape = probabilities.shape();
  const Operand zero = scalar(probabilities, 0);
  const Operand bias = applyMasks(n, expand(zero, {1, 1, 1, shape[3]}), shape[2]);
  const Operand maxBias = reduceKeeping("reduceMax", bias, {3});
  return select(apply("equal", {maxBias, scalar(bias, -INFINITY)}), zero, probabilities);
}

/// `x` times a factor that is not rounded to float16 first.
Operand multiplyByAttribute(const Operand& x, double factor) {
  const Operand wide = widenForAttributes(x, {factor});
  return converted(wide * scalar(wide, factor), x.dataType());
}

/// A `cap` that is not positive turns the capping off.
Operand applySoftcap(const Operand& scores, double cap) {
  if (!(cap > 0)) return scores;
  const Operand x = widenFloat16(scores);
  return converted(apply("tanh", {x / scalar(x, cap)}) * scalar(x, cap), scores.dataType());
}

Operands lowerAttention(NodeReader& n) {
  const Operand query = byHead(n, kQuery, "q_num_heads");
  Operand key = byHead(n, kKey, "kv_num_heads");
  Operand value = byHead(n, kValue, "kv_num_heads");
  if (n.optional(kPastKey)) key = concat({n[kPastKey], key}, 2);
  if (n.optional(kPastValue)) value = concat({n[kPastValue], value}, 2);
  const std::int64_t heads = query.shape()[1];

  // Each factor takes the root of the scale, so that their product overflows later.
  const double scale = n.real("scale", 1 / std::sqrt(query.shape()[3]));
  const double root = std::sqrt(std::abs(scale));
  const Operand scaledQuery = multiplyByAttribute(query, std::copysign(root, scale));
  const Operand scaledKey = forEachQueryHead(n, multiplyByAttribute(key, root), heads);
  // The scores after each stage. An attribute picks the one that is an output.
  Operands stages = {apply("matmul", {scaledQuery, transpose(scaledKey, {0, 1, 3, 2})})};
  stages.push_back(applySoftcap(stages[0], n.real("softcap", 0)));
  stages.push_back(applyMasks(n, stages[1], query.shape()[2]));
  const DataType precision =
      dataType(n.integer("softmax_precision", elementType(query.dataType())));
  const Operand softmax = apply("softmax", {converted(stages[2], precision)}, SoftmaxOptions{3});
  stages.push_back(zeroMaskedRows(n, converted(softmax, query.dataType())));
  const Operand y = apply("matmul", {stages[3], forEachQueryHead(n, value, heads)});
  const std::int64_t shown = n.integer("qk_matmul_output_mode", 0);
  expect(shown >= 0 && shown < std::ssize(stages), "qk_matmul_output_mode is {}", shown);
  return {likeFirstInput(n, y), key, value, stages[shown]};
}

/// Turns pairs of features by an angle for each position. A pair is two neighbours, or else one
/// feature from each half.
Operands lowerRotaryEmbedding(NodeReader& n) {
  const Operand x = byHead(n, 0, "num_heads");
  const std::int64_t features = x.shape()[3];
  std::int64_t turned =
      checkedSize("rotary_embedding_dim", n.integer("rotary_embedding_dim", 0), 0);
  if (turned == 0) turned = features;
  const auto angles = [&](std::size_t input) {
    const Operand table = n.optional(3) ? apply("gather", {n[input], n[3]}) : n[input];
    expect(table.rank() == 3, "the angles must be by batch, position and pair");
    return unsqueezed(table, 1);
  };
  const bool isInterleaved = n.flag("interleaved");
  const std::int64_t memberAxis = isInterleaved ? 4 : 3;
  const Operand front = sliceAxis(x, 3, 0, turned);
  Shape paired = front.shape();
  paired.back() /= 2;
  paired.insert(paired.begin() + memberAxis, 2);
  const Operand pairs = reshape(front, paired);
  const Operand first = sliceAxis(pairs, memberAxis, 0, 1);
  const Operand second = sliceAxis(pairs, memberAxis, 1, 1);
  const Operand cosine = unsqueezed(angles(1), memberAxis);
  const Operand sine = unsqueezed(angles(2), memberAxis);
  Operand y =
      reshape(concat({cosine * first - sine * second, sine * first + cosine * second}, memberAxis),
              front.shape());
  if (turned < features) y = concat({y, sliceAxis(x, 3, turned, features - turned)}, 3);
  return {likeFirstInput(n, y)};
}

}  // namespace

Lowerings attentionLowerings() {
  return {{"Attention", lowerAttention}, {"RotaryEmbedding", lowerRotaryEmbedding}};
}

}  // namespace nnconform::onnx
