#include <algorithm>
#include <optional>
#include <set>

#include "accelerated/compiler/passes.h"

namespace nnconform::compiler {
namespace {

// A longer tail saves little more memory traffic, and the limits keep fusion linear in time.
constexpr std::size_t kMaxFusedInstructions = 64;
constexpr std::size_t kMaxFusedViews = 12;

bool takesTail(const Step& step) {
  return !step.is<Scan>() && !step.is<Gather>() && !step.is<Scatter>();
}

template <class Change>
void changeTailViews(Step& step, Change change) {
  for (View& view : step.inputs) view = change(view);
  for (View& view : step.outputs) view = change(view);
}

/// `view`'s shape, with each axis split wherever one of `strides` falls inside it.
std::optional<Shape> splitAt(const View& view, const Ints& strides) {
  const std::set<std::int64_t, std::greater<>> cuts(strides.begin(), strides.end());
  Shape shape;
  for (std::int64_t axis = 0; axis < view.rank(); ++axis) {
    if (view.shape[axis] == 1) continue;
    std::int64_t span = view.strides[axis] * view.shape[axis];
    for (const std::int64_t cut : cuts) {
      if (cut >= span || cut <= view.strides[axis]) continue;
      if (span % cut != 0 || cut % view.strides[axis] != 0) return std::nullopt;
      shape.push_back(span / cut);
      span = cut;
    }
    shape.push_back(span / view.strides[axis]);
  }
  if (shape.empty()) shape = {1};
  return shape;
}

/// Gives the tails of `host` and of the map `guest` one shape, in the host's order, such that each
/// position means the same element of the storage that the two anchors cover.
bool align(Step& host, const View& hostAnchor, Step& guest, const View& guestAnchor) {
  const Ints guestOrder = guestAnchor.memoryOrder();
  const std::optional<Shape> shape = splitAt(hostAnchor, guestAnchor.strides);
  if (!shape || std::ssize(*shape) > kMaxViewRank) return false;
  const Ints hostOrder = hostAnchor.split(*shape).memoryOrder();
  changeTailViews(host, [&](const View& view) { return view.split(*shape); });
  changeTailViews(guest, [&](const View& view) {
    return view.permuted(guestOrder).split(pick(*shape, hostOrder)).permuted(inverse(hostOrder));
  });
  return true;
}

class Fuser {
 public:
  Fuser(const Program& program, const Target& target)
      : storages_(program.storages),
        target_(target),
        reads_(storages_.size()),
        writes_(storages_.size()) {
    for (const auto* steps : {&program.setup, &program.steps}) {
      for (const Step& step : *steps) count(step, 1);
    }
  }

  std::vector<Step> run(std::vector<Step> steps) {
    done_.clear();
    lastWriter_.assign(storages_.size(), kNoStep);
    for (Step& step : steps) {
      std::int64_t position = joinProducer(step);
      if (position == kNoStep) {
        position = std::ssize(done_);
        done_.emplace_back(std::move(step));
      }
      for (const View& view : done_[position].outputs) {
        lastWriter_[view.storage] = std::max(lastWriter_[view.storage], position);
      }
      while (absorbMap(done_[position])) {
      }
    }
    std::erase_if(done_, [](const Step& step) { return step.outputs.empty(); });
    return std::move(done_);
  }

 private:
  static constexpr std::int64_t kNoStep = -1;

  void count(const Step& step, int change) {
    step.forEachRead([&](const View& view) { reads_[view.storage] += change; });
    for (const View& view : step.outputs) writes_[view.storage] += change;
  }

  /// Whether the view visits each element of a storage once, and a single step writes them all.
  bool isAnchor(const View& view) const {
    return writes_[view.storage] == 1 && view.permuted(view.memoryOrder()).isDense() &&
           view.elementCount() * byteSize(view.type) == storages_[view.storage].byteLength;
  }

  /// Appends a map to the tail of the last step that it waits for, whose position it gives.
  std::int64_t joinProducer(const Step& map) {
    if (!map.is<Map>() || map.inputs.empty()) return kNoStep;
    const View& read = *std::ranges::max_element(
        map.inputs, {}, [&](const View& view) { return lastWriter_[view.storage]; });
    const std::int64_t position = lastWriter_[read.storage];
    if (position == kNoStep || !takesTail(done_[position]) || !isAnchor(read)) return kNoStep;
    // Writes to one storage keep their order, because a later one may cover an earlier.
    const auto overtakes = [&](const View& view) { return lastWriter_[view.storage] > position; };
    if (std::ranges::any_of(map.outputs, overtakes)) return kNoStep;
    Step producer = done_[position];
    Step consumer = map;
    const View written = *std::ranges::find(producer.outputs, read.storage, &View::storage);
    if (!isAnchor(written) || !align(producer, written, consumer, read)) return kNoStep;
    return merge(producer, consumer, done_[position], map) ? position : kNoStep;
  }

  /// Moves into a step's tail an earlier map whose only output nothing else reads.
  bool absorbMap(Step& step) {
    for (const View& read : step.inputs) {
      const std::int64_t position = lastWriter_[read.storage];
      if (position == kNoStep || reads_[read.storage] != 1 || !isAnchor(read) ||
          storages_[read.storage].kind != Storage::kTemporary) {
        continue;
      }
      Step& map = done_[position];
      if (!map.is<Map>() || map.outputs.size() != 1 || !isAnchor(map.outputs[0])) continue;
      // A full map would otherwise be tried again each time that the step grows.
      if (map.expression.instructions.size() + step.expression.instructions.size() - 1 >
          kMaxFusedInstructions) {
        continue;
      }
      Step producer = map;
      Step consumer = step;
      if (align(consumer, read, producer, map.outputs[0]) && merge(producer, consumer, step, map)) {
        map = {};
        return true;
      }
    }
    return false;
  }

  /// Chains two aligned tails. If the target accepts that, it replaces `host`, and `guest` is gone.
  bool merge(const Step& producer, const Step& consumer, Step& host, const Step& guest) {
    Step merged = {host.primitive,      host.sources,    host.shape,
                   producer.expression, producer.inputs, producer.outputs};
    const auto staysStored = [&](const View& output) {
      return storages_[output.storage].kind != Storage::kTemporary ||
             reads_[output.storage] >
                 std::ranges::count(consumer.inputs, output.storage, &View::storage);
    };
    std::vector<ValueId> values;
    for (const Instruction& original : consumer.expression.instructions) {
      Instruction instruction = original.renumbered(values);
      if (instruction.op == Op::Input) {
        const View& read = consumer.inputs[instruction.immediate];
        const auto written = std::ranges::find(producer.outputs, read.storage, &View::storage);
        if (written != producer.outputs.end()) {
          if (*written != read || writes_[read.storage] != 1) return false;
          values.push_back(forward(merged.expression, written - producer.outputs.begin(), read.type,
                                   staysStored(read)));
          continue;
        }
        instruction.immediate = merged.inputs.size();
        merged.inputs.push_back(read);
      }
      values.push_back(merged.expression.add(instruction));
    }
    for (std::int64_t i = std::ssize(producer.outputs) - 1; i >= 0; --i) {
      if (staysStored(producer.outputs[i])) continue;
      merged.outputs.erase(merged.outputs.begin() + i);
      merged.expression.outputs.erase(merged.expression.outputs.begin() + i);
    }
    for (std::size_t i = 0; i < consumer.outputs.size(); ++i) {
      merged.outputs.push_back(consumer.outputs[i]);
      merged.expression.outputs.push_back(values[consumer.expression.outputs[i]]);
    }
    simplify(merged);
    if (merged.expression.instructions.size() > kMaxFusedInstructions ||
        merged.inputs.size() + merged.outputs.size() > kMaxFusedViews ||
        !target_.acceptsFused(merged)) {
      return false;
    }
    count(host, -1);
    count(guest, -1);
    count(merged, 1);
    host = std::move(merged);
    return true;
  }

  /// The value that a fused reader of an output sees. It stays float32, unless some other reader
  /// sees it as float16: all must agree.
  static ValueId forward(Expression& expression, std::int64_t output, DataType type, bool stored) {
    const ValueId value = expression.outputs[output];
    const Instruction rounded = {Op::RoundToHalf, DataType::Float32, {value, kNoValue, kNoValue}};
    const bool rounds = type == DataType::Float16 &&
                        (stored || std::ranges::count(expression.instructions, rounded) > 0);
    return rounds ? expression.add(rounded) : value;
  }

  const std::vector<Storage>& storages_;
  const Target& target_;
  Ints reads_;   ///< By storage, how many views read it.
  Ints writes_;  ///< Likewise.
  std::vector<Step> done_;
  Ints lastWriter_;  ///< By storage, a position in `done_`.
};

}  // namespace

void fuse(Program& program, const Target& target) {
  Fuser fuser(program, target);
  program.setup = fuser.run(std::move(program.setup));
  program.steps = fuser.run(std::move(program.steps));
}

}  // namespace nnconform::compiler
