// Gemm, MatMul and Einsum.

#include <algorithm>
#include <cctype>

#include "opset/onnx/import/lowerings.h"
#include "opset/operators/layout.h"
#include "opset/operators/matrix.h"

namespace nnconform::onnx {
namespace {

Operands lowerGemm(NodeReader& n) {
  n.ignore({"broadcast"});  // Before opset 7, it only allowed what is now always allowed.
  GemmOptions options = {n.real("alpha", 1), n.real("beta", 1), n.flag("transA"), n.flag("transB")};
  // As in BLAS, a beta of 0 ignores C, even where it is infinite or NaN.
  const Operand c = options.beta == 0 ? Operand{} : n.optional(2);
  if (!c) options.beta = 1;
  Operands inputs = {n[0], n[1], c};
  for (Operand& input : inputs) input = widenForAttributes(input, {options.alpha, options.beta});
  return {converted(apply("gemm", inputs, options), n[0].dataType())};
}

/// An operand of an Einsum, with a letter for each axis. Digits stand for the axes of an ellipsis.
struct Term {
  Operand operand;
  std::string labels;

  bool has(char label) const { return labels.find(label) != std::string::npos; }
  Ints axesOf(std::string_view wanted) const { return layoutPermutation(labels, wanted); }
  Shape sizesOf(std::string_view wanted) const { return pick(operand.shape(), axesOf(wanted)); }
  Term arranged(const std::string& order) const {
    return {permuted(operand, axesOf(order)), order};
  }
};

template <class Predicate>
std::string labelsWhere(std::string labels, const Predicate& keep) {
  std::erase_if(labels, [&](char label) { return !keep(label); });
  return labels;
}

/// Replaces "..." by `count` digits, which line up at the right as broadcasting does.
std::string expandEllipsis(std::string labels, std::int64_t count) {
  constexpr std::string_view kDigits = "01234567";
  static_assert(kDigits.size() == kMaxRank);
  const std::size_t position = labels.find("...");
  if (position != std::string::npos) labels.erase(position, 3);
  expect(std::ranges::all_of(labels, [](unsigned char c) { return std::isalpha(c) != 0; }),
         "the equation has the term '{}'", labels);
  if (position != std::string::npos && count > 0) {
    labels.insert(position, kDigits.substr(kDigits.size() - count));
  }
  return labels;
}

/// Takes the diagonal for each label that is there twice.
Term withoutRepeats(const NodeReader& n, Term term) {
  for (std::int64_t first = 0; first < std::ssize(term.labels); ++first) {
    const char label = term.labels[first];
    const auto second = static_cast<std::int64_t>(term.labels.rfind(label));
    if (second == first) continue;
    const std::int64_t size = term.operand.shape()[first];
    const Operand moved =
        permuted(term.operand, withAxesLast(term.operand.rank(), {first, second}));
    Shape shape(moved.shape().begin(), moved.shape().end() - 1);
    shape.back() *= size;
    Ints diagonal = n.tablePositions(size);
    for (std::int64_t& position : diagonal) position *= size + 1;
    return withoutRepeats(n, {gathered(reshape(moved, shape), std::ssize(shape) - 1, diagonal),
                              term.labels.erase(second, 1).erase(first, 1) + label});
  }
  return term;
}

/// Sums over the labels that are not in `needed`.
Term summed(const Term& term, const std::string& needed) {
  const auto isNeeded = [&](char label) { return needed.find(label) != std::string::npos; };
  return {sumOver(term.operand, term.axesOf(labelsWhere(term.labels, std::not_fn(isNeeded)))),
          labelsWhere(term.labels, isNeeded)};
}

/// The product of two terms as one batch of matrix products, keeping the labels `needed`.
Term contract(Term a, Term b, const std::string& needed) {
  a = summed(a, needed + b.labels);
  b = summed(b, needed + a.labels);
  const auto isNeeded = [&](char label) { return needed.find(label) != std::string::npos; };
  const std::string shared = labelsWhere(a.labels, [&](char label) { return b.has(label); });
  const std::string batch = labelsWhere(shared, isNeeded);
  const std::string inner = labelsWhere(shared, std::not_fn(isNeeded));
  const std::string rows = labelsWhere(a.labels, [&](char label) { return !b.has(label); });
  const std::string columns = labelsWhere(b.labels, [&](char label) { return !a.has(label); });
  const auto matrices = [&](const Term& term, const std::string& down, const std::string& across) {
    Shape shape = term.sizesOf(batch);
    shape.insert(shape.end(),
                 {elementCount(term.sizesOf(down)), elementCount(term.sizesOf(across))});
    return reshaped(term.arranged(batch + down + across).operand, shape);
  };
  const Operand product = apply("matmul", {matrices(a, rows, inner), matrices(b, inner, columns)});
  Shape shape(product.shape().begin(), product.shape().end() - 2);
  for (const Shape& part : {a.sizesOf(rows), b.sizesOf(columns)}) {
    shape.insert(shape.end(), part.begin(), part.end());
  }
  return {reshaped(product, shape), batch + rows + columns};
}

Operands lowerEinsum(NodeReader& n) {
  // Each product looks through all the later terms.
  constexpr std::size_t kMostTerms = 1024;
  refuseUnless(n.inputCount() <= kMostTerms, "it has over {} terms", kMostTerms);
  std::string equation = n.text("equation", "");
  std::erase(equation, ' ');
  const std::size_t arrow = equation.find("->");
  std::vector<Term> terms;
  std::string all;
  std::int64_t ellipsisRank = 0;
  const std::string left = equation.substr(0, arrow) + ',';
  for (std::size_t start = 0, end = 0; start < left.size(); start = end + 1) {
    end = left.find(',', start);
    const Operand operand = n[terms.size()];
    const std::int64_t spare = operand.rank() - (static_cast<std::int64_t>(end - start) - 3);
    const std::string labels =
        expandEllipsis(left.substr(start, end - start), std::min(spare, operand.rank()));
    expect(std::ssize(labels) == operand.rank(), "the equation does not fit input {}",
           terms.size());
    ellipsisRank = std::max<std::int64_t>(ellipsisRank, std::ranges::count_if(labels, ::isdigit));
    all += labels;
    terms.push_back(withoutRepeats(n, {operand, labels}));
  }
  expect(terms.size() == n.inputCount(), "the equation has {} terms", terms.size());

  // With no arrow, the output has the ellipsis and then, in order, the letters that appear once.
  std::string single = labelsWhere(
      all, [&](char label) { return std::isalpha(label) && std::ranges::count(all, label) == 1; });
  std::ranges::sort(single);
  const std::string output = expandEllipsis(
      arrow == std::string::npos ? "..." + single : equation.substr(arrow + 2), ellipsisRank);

  Term result = terms[0];
  for (std::size_t i = 1; i < terms.size(); ++i) {
    std::string needed = output;
    for (std::size_t later = i + 1; later < terms.size(); ++later) needed += terms[later].labels;
    result = contract(result, terms[i], needed);
  }
  result = summed(result, output);
  expect(std::ranges::is_permutation(result.labels, output), "the equation's output is wrong");
  return {result.arranged(output).operand};
}

}  // namespace

Operand matrixProduct(const Operand& a, const Operand& b) {
  const bool isRow = a.rank() == 1;
  const bool isColumn = b.rank() == 1;
  const Operand product =
      apply("matmul", {isRow ? unsqueezed(a, 0) : a, isColumn ? unsqueezed(b, 1) : b});
  Shape shape = product.shape();
  if (isRow) shape.erase(shape.end() - 2);
  if (isColumn) shape.pop_back();
  return reshaped(product, shape);
}

Lowerings matrixLowerings() {
  return {{"Einsum", lowerEinsum},
          {"Gemm", lowerGemm},
          {"MatMul", [](NodeReader& n) { return Operands{matrixProduct(n[0], n[1])}; }}};
}

}  // namespace nnconform::onnx
