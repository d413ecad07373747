#pragma once

// The vocabulary in which operators are lowered.

#include <initializer_list>
#include <vector>

#include "accelerated/compiler/compile.h"

namespace nnconform::compiler {

/// Appends storages and steps to a program.
class Emitter {
 public:
  explicit Emitter(const Target& target) : target_(target) {}

  const Target& target() const { return target_; }
  Program& program() { return program_; }
  const Storage& storageOf(const View& view) const { return program_.storages[view.storage]; }

  /// A dense view of a new storage. `order` lists the axes from the outermost in memory.
  View allocate(DataType type, const Shape& shape, const Ints& order);
  View allocate(DataType type, const Shape& shape);
  View constant(std::shared_ptr<const Tensor> tensor);
  View constant(Tensor tensor);

  void emit(Step step);
  /// A primitive whose result, of the output's shape, is stored as it is.
  View emit(Primitive primitive, std::vector<View> sources, const View& output);

  void copy(const View& from, const View& to);
  void fill(const View& to, Number value);
  /// The view itself if it is dense, or else a dense copy.
  View dense(const View& view);
  /// Copies only where strides cannot express the new shape.
  View reshape(const View& view, const Shape& shape);

 private:
  const Target& target_;
  Program program_;
};

class Formula;

/// A value inside a formula.
struct Term {
  Formula* formula = nullptr;
  ValueId id = kNoValue;
  DataType type = DataType::Float32;
};

/// Builds one map. Its inputs broadcast against each other, as WebNN's do.
class Formula {
 public:
  explicit Formula(Emitter& emitter) : emitter_(emitter) {}
  Formula(const Formula&) = delete;
  Formula& operator=(const Formula&) = delete;

  Term load(const View& view);
  /// For an operator that must not see a wider intermediate, even after fusion.
  Term loadRounded(const View& view);
  /// `value` is cast to `type` first, as WebNN casts an option.
  Term constant(DataType type, Number value);
  Term add(Op op, DataType type, std::initializer_list<Term> arguments);

  /// Each of these emits the map. A new output is laid out like the first input of its size.
  View store(Term value, DataType type);
  std::vector<View> store(const std::vector<Term>& values, DataType type);
  void storeTo(const std::vector<Term>& values, std::vector<View> outputs);

 private:
  Emitter& emitter_;
  Step step_;
};

/// An instruction whose type is that of its last argument.
Term compute(Op op, std::initializer_list<Term> arguments);
Term compare(Op op, Term a, Term b);
Term convert(Term value, DataType type);
/// A constant of the same type as `like`.
Term literal(Term like, Number value);
/// The bounds have the value's type already. A NaN bound does not bind.
Term clamp(Term value, Number low, Number high);
Term activate(Activation activation, Term x);

inline Term operator+(Term a, Term b) { return compute(Op::Add, {a, b}); }
inline Term operator-(Term a, Term b) { return compute(Op::Sub, {a, b}); }
inline Term operator*(Term a, Term b) { return compute(Op::Mul, {a, b}); }
inline Term operator/(Term a, Term b) { return compute(Op::Div, {a, b}); }
inline Term mulAdd(Term a, Term b, Term c) { return compute(Op::MulAdd, {a, b, c}); }

/// The shape that two valid shapes broadcast to.
Shape commonShape(const Shape& a, const Shape& b);

}  // namespace nnconform::compiler
