#include "opset/operators/movement.h"
#include "reference/definitions/resample.h"
#include "reference/movement/movement.h"

namespace nnconform::reference {
namespace {

/// Gives the input position that an output position along an axis is copied from, or `kPadding`.
using SourceAlong = std::function<std::int64_t(std::size_t axis, std::int64_t position)>;

/// Copies the part of the output that starts at `next`, from the axes that `offsets` has left.
template <class E>
void copyAxes(std::span<const Ints> offsets, const E* source, E fill, E*& next) {
  for (const std::int64_t offset : offsets.front()) {
    const E* const from = source == nullptr || offset == kPadding ? nullptr : source + offset;
    if (offsets.size() > 1) {
      copyAxes(offsets.subspan(1), from, fill, next);
    } else {
      *next++ = from == nullptr ? fill : *from;
    }
  }
}

/// Fills `output` from `input`, whose stride for each axis of the output is in `strides`.
void copyAlongAxes(const Tensor& input, const Ints& strides, Tensor& output,
                   const SourceAlong& source, Number fill = 0) {
  std::vector<Ints> offsets = {{0}};
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    Ints& along = offsets.emplace_back(output.shape()[axis]);
    for (std::int64_t position = 0; position < std::ssize(along); ++position) {
      const std::int64_t from = source(axis, position);
      along[position] = from == kPadding ? kPadding : from * strides[axis];
    }
  }
  const Tensor filler({input.dataType(), {}}, {fill});
  withBitsOf(input, [&]<class E>(E) {
    E* next = output.elements<E>().data();
    copyAxes<E>(offsets, input.elements<E>().data(), filler.elements<E>().front(), next);
  });
}

void copyFrom(const NodeTensors& tensors, const SourceAlong& source, Number fill = 0) {
  const Tensor& input = *tensors.inputs[0];
  copyAlongAxes(input, stridesOf(input.shape()), *tensors.outputs[0], source, fill);
}

std::int64_t samePosition(std::size_t /*axis*/, std::int64_t position) { return position; }

void copyAll(const Site& /*site*/, const NodeTensors& tensors) {
  std::ranges::copy(tensors.inputs[0]->bytes(), tensors.outputs[0]->bytes().begin());
}

void expand(const Site& site, const NodeTensors& tensors) {
  copyAlongAxes(*tensors.inputs[0], broadcastStrides(site.inputShape(0), site.outputShape()),
                *tensors.outputs[0], samePosition);
}

void transpose(const Site& site, const NodeTensors& tensors) {
  const Shape& shape = site.inputShape(0);
  const Ints permutation = site.options<TransposeOptions>().permutationFor(std::ssize(shape));
  copyAlongAxes(*tensors.inputs[0], pick(stridesOf(shape), permutation), *tensors.outputs[0],
                samePosition);
}

void slice(const Site& site, const NodeTensors& tensors) {
  const auto& options = site.options<SliceOptions>();
  const Ints strides = options.stridesFor(std::ssize(options.starts));
  copyFrom(tensors, [&](std::size_t axis, std::int64_t position) {
    return options.starts[axis] + position * strides[axis];
  });
}

void reverse(const Site& site, const NodeTensors& tensors) {
  const Shape& shape = site.inputShape(0);
  const Ints axes = site.options<ReverseOptions>().axesFor(std::ssize(shape));
  copyFrom(tensors, [&](std::size_t axis, std::int64_t position) {
    const bool reversed = std::ranges::count(axes, static_cast<std::int64_t>(axis)) != 0;
    return reversed ? shape[axis] - 1 - position : position;
  });
}

void tile(const Site& site, const NodeTensors& tensors) {
  const Shape& shape = site.inputShape(0);
  copyFrom(tensors,
           [&](std::size_t axis, std::int64_t position) { return position % shape[axis]; });
}

/// A reflection does not repeat the edge.
void pad(const Site& site, const NodeTensors& tensors) {
  const auto& options = site.options<PadOptions>();
  const auto source = [&](std::size_t axis, std::int64_t position) {
    const std::int64_t from = position - options.beginningPadding[axis];
    const std::int64_t edge = std::clamp<std::int64_t>(from, 0, site.inputShape(0)[axis] - 1);
    if (from == edge || options.mode == PaddingMode::Edge) return edge;
    return options.mode == PaddingMode::Reflection ? 2 * edge - from : kPadding;
  };
  copyFrom(tensors, source, options.value);
}

void resampleNearest(const Site& site, const NodeTensors& tensors) {
  copyFrom(tensors, [&](std::size_t axis, std::int64_t position) {
    return Coordinate(position, site.inputShape(0)[axis], site.outputShape()[axis]).nearest();
  });
}

/// Calls `visit(piece, offset)` for each unbroken piece of the parts, which join along `axis`, with
/// its offset in the whole. Both are in bytes.
template <class Part, class Visit>
void forEachPiece(const std::vector<Part*>& parts, std::int64_t axis, Visit visit) {
  const std::int64_t rounds = elementCount(std::span(parts.front()->shape()).first(axis));
  std::size_t offset = 0;
  for (std::int64_t round = 0; round < rounds; ++round) {
    for (Part* const part : parts) {
      const std::size_t length = part->bytes().size() / rounds;
      visit(part->bytes().subspan(round * length, length), offset);
      offset += length;
    }
  }
}

void concat(const Site& site, const NodeTensors& tensors) {
  forEachPiece(tensors.inputs, site.options<ConcatOptions>().axis, [&](auto piece, auto offset) {
    std::ranges::copy(piece, &tensors.outputs[0]->bytes()[offset]);
  });
}

void split(const Site& site, const NodeTensors& tensors) {
  forEachPiece(tensors.outputs, site.options<SplitOptions>().axis, [&](auto piece, auto offset) {
    std::ranges::copy(tensors.inputs[0]->bytes().subspan(offset, piece.size()), piece.begin());
  });
}

/// What is not kept becomes +0.
void triangular(const Site& site, const NodeTensors& tensors) {
  const auto& options = site.options<TriangularOptions>();
  const Shape& shape = site.inputShape(0);
  const std::int64_t width = shape.back();
  withBitsOf(*tensors.inputs[0], [&]<class E>(E) {
    const auto input = tensors.inputs[0]->elements<E>();
    const auto output = tensors.outputs[0]->elements<E>();
    for (std::int64_t start = 0; start < std::ssize(input); start += width) {
      const std::int64_t diagonal = start / width % shape[shape.size() - 2] + options.diagonal;
      for (std::int64_t column = 0; column < width; ++column) {
        const bool kept = options.upper ? column >= diagonal : column <= diagonal;
        output[start + column] = kept ? input[start + column] : 0;
      }
    }
  });
}

void where(const Site& site, const NodeTensors& tensors) {
  const Shape& shape = site.outputShape();
  const auto broadcast = [&](std::size_t input, Tensor& output) {
    copyAlongAxes(*tensors.inputs[input], broadcastStrides(site.inputShape(input), shape), output,
                  samePosition);
  };
  Tensor condition({DataType::Uint8, shape});
  Tensor ifTrue(tensors.outputs[0]->descriptor());
  broadcast(0, condition);
  broadcast(1, ifTrue);
  broadcast(2, *tensors.outputs[0]);
  withBitsOf(ifTrue, [&]<class E>(E) {
    const auto output = tensors.outputs[0]->elements<E>();
    for (std::size_t i = 0; i < output.size(); ++i) {
      output[i] = condition.elements<std::uint8_t>()[i] != 0 ? ifTrue.elements<E>()[i] : output[i];
    }
  });
}

}  // namespace

void defineCopies(Movements& all) {
  all.insert({{"concat", concat},
              {"expand", expand},
              {"identity", copyAll},
              {"pad", pad},
              {"resample2d", resampleNearest},
              {"reshape", copyAll},
              {"reverse", reverse},
              {"slice", slice},
              {"split", split},
              {"tile", tile},
              {"transpose", transpose},
              {"triangular", triangular},
              {"where", where}});
}

}  // namespace nnconform::reference
