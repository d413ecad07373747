#include "accelerated/runtime/selected_backend.h"

#include <algorithm>
#include <map>

#include "opset/builder.h"
#include "opset/require.h"

namespace nnconform::ml {
namespace {

/// A graph as stages on two backends, with copies between them. Its tensors are numbered slots: the
/// caller's inputs and outputs, and then buffers of its own.
class StagedExecutable final : public PlacedExecutable {
 public:
  StagedExecutable(const SelectedBackend& selected, Backend* cpu, Placement placement)
      : substitutions_(std::move(placement.substitutions)) {
    const nnconform::Graph& graph = placement.graph;
    Planning plan{selected, graph};
    for (const Port& input : graph.inputs) {
      plan.slots[{input.operand, &selected.homeOf(graph.descriptor(input.operand))}] = addSlot();
    }
    for (const Port& output : graph.outputs) plan.outputSlots.emplace(output.operand, addSlot());

    std::map<int, std::vector<const Node*>> stages;
    for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
      const int stage = placement.stages[i];
      stages[stage].push_back(&graph.nodes[i]);
      for (const OperandId id : graph.nodes[i].inputs) {
        plan.lastUse[id] = std::max(plan.lastUse[id], stage);
      }
    }
    for (const auto& [stage, nodes] : stages) {
      addStage(plan, stage, stage % 2 == 0 ? selected.device() : *cpu, nodes);
    }
  }

  void dispatch(std::span<Buffer* const> inputs, std::span<Buffer* const> outputs) override {
    std::ranges::copy(outputs, std::ranges::copy(inputs, slots_.begin()).out);
    for (Step& step : steps_) {
      if (!step.executable) {
        staging_.resize(step.copiedBytes);
        slots_[step.slots[0]]->read(staging_);
        slots_[step.slots[1]]->write(staging_);
        continue;
      }
      arguments_.clear();
      for (const std::size_t slot : step.slots) arguments_.push_back(slots_[slot]);
      const std::span all(arguments_);
      step.executable->dispatch(all.first(step.inputCount), all.subspan(step.inputCount));
    }
  }

  std::vector<Device> devices() const override {
    std::vector<Device> all;
    for (const Step& step : steps_) {
      if (!step.executable) continue;
      for (const Device& device : step.executable->devices()) {
        if (std::ranges::count(all, device) == 0) all.push_back(device);
      }
    }
    return all;
  }

  const std::vector<Substitution>& substitutions() const override { return substitutions_; }

 private:
  /// Runs a stage on its input and output slots. With no executable, it copies one slot to another.
  struct Step {
    std::unique_ptr<Executable> executable;
    std::vector<std::size_t> slots;
    std::size_t inputCount = 0;
    std::int64_t copiedBytes = 0;
  };

  struct Planning {
    const SelectedBackend& selected;
    const nnconform::Graph& graph;
    /// Where each operand is to be found so far, on each backend.
    std::map<std::pair<OperandId, Backend*>, std::size_t> slots;
    std::multimap<OperandId, std::size_t> outputSlots;
    std::map<OperandId, int> lastUse;
  };

  std::size_t addSlot(std::unique_ptr<Buffer> own = nullptr) {
    slots_.push_back(own.get());
    owned_.push_back(std::move(own));
    return slots_.size() - 1;
  }

  void addCopy(std::size_t from, std::size_t to, const Descriptor& descriptor) {
    steps_.push_back({nullptr, {from, to}, 1, descriptor.byteLength()});
  }

  /// Copies the operand over, unless the backend has it already.
  std::size_t slotOn(Planning& plan, OperandId id, Backend& backend) {
    if (const auto found = plan.slots.find({id, &backend}); found != plan.slots.end()) {
      return found->second;
    }
    const Descriptor& descriptor = plan.graph.descriptor(id);
    const std::size_t copy = addSlot(backend.allocate(descriptor));
    addCopy(plan.slots.lower_bound({id, nullptr})->second, copy, descriptor);
    return plan.slots[{id, &backend}] = copy;
  }

  void addStage(Planning& plan, int stage, Backend& backend,
                const std::vector<const Node*>& nodes) {
    const nnconform::Graph& graph = plan.graph;
    nnconform::GraphBuilder builder;
    OperandCopies operands;
    Step step;
    std::vector<OperandId> results;
    for (const Node* node : nodes) {
      for (const OperandId id : node->inputs) {
        if (id == kAbsent || operands[id] || graph.operands[id].constant) continue;
        operands[id] = builder.input(fmt::format("in{}", id), graph.descriptor(id));
        step.slots.push_back(slotOn(plan, id, backend));
      }
      copyNode(builder, graph, *node, operands);
      results.insert(results.end(), node->outputs.begin(), node->outputs.end());
    }
    step.inputCount = step.slots.size();

    NamedOperands outputs;
    const auto addOutput = [&](OperandId id, std::size_t slot) {
      outputs.emplace_back(fmt::format("out{}", slot), operands[id]);
      step.slots.push_back(plan.slots[{id, &backend}] = slot);
    };
    std::vector<std::pair<OperandId, std::size_t>> elsewhere;
    for (const OperandId id : results) {
      const bool isHome = &plan.selected.homeOf(graph.descriptor(id)) == &backend;
      const auto [first, end] = plan.outputSlots.equal_range(id);
      for (auto output = first; output != end; ++output) {
        if (isHome) {
          addOutput(id, output->second);
        } else {
          elsewhere.emplace_back(*output);
        }
      }
      if ((first != end || plan.lastUse[id] > stage) && !plan.slots.contains({id, &backend})) {
        addOutput(id, addSlot(backend.allocate(graph.descriptor(id))));
      }
    }
    step.executable = backend.compile(builder.build(outputs));
    steps_.push_back(std::move(step));

    for (const auto& [id, slot] : elsewhere) {
      addCopy(plan.slots.at({id, &backend}), slot, graph.descriptor(id));
      plan.slots[{id, &plan.selected.homeOf(graph.descriptor(id))}] = slot;
    }
  }

  std::vector<Substitution> substitutions_;
  std::vector<std::unique_ptr<Buffer>> owned_;
  std::vector<Buffer*> slots_;
  std::vector<Step> steps_;
  std::vector<Buffer*> arguments_;
  std::vector<std::byte> staging_;
};

}  // namespace

SelectedBackend::SelectedBackend(const Selection& selection) {
  if (!selection.chosen) {
    fail(ErrorKind::NotSupportedError, "no device fits: {}",
         fmt::join(selection.explanation, "; "));
  }
  device_ = selection.chosen->open();
  info_ = device_->info();
  // Whether a graph can run depends on its decompositions, so only compiling can tell.
  info_.limits = allowedLimits();
  if (!selection.fallback) return;
  cpu_ = selection.fallback->open();
  info_.devices.push_back(selection.fallback->device);
}

std::unique_ptr<PlacedExecutable> SelectedBackend::compilePlaced(const nnconform::Graph& graph) {
  Placement placement = place(graph, device_->info().limits);
  for (const auto& [kind, op, label, reason] : placement.substitutions) {
    if (kind == Substitution::kOnCpu && !cpu_) {
      fail(ErrorKind::NotSupportedError, "{} has {}, and may not fall back to the cpu", info_.name,
           reason);
    }
  }
  return std::make_unique<StagedExecutable>(*this, cpu_.get(), std::move(placement));
}

void SelectedBackend::finish() {
  device_->finish();
  if (cpu_) cpu_->finish();
}

Backend& SelectedBackend::homeOf(const Descriptor& descriptor) const {
  return !cpu_ || canHold(device_->info().limits, descriptor) ? *device_ : *cpu_;
}

}  // namespace nnconform::ml
