#include "harness/probe/shrink.h"

#include <algorithm>
#include <bit>
#include <cctype>
#include <cmath>
#include <set>
#include <sstream>

#include <fmt/format.h>

#include "harness/probe/sketch.h"
#include "harness/run/interrupt.h"
#include "reference/reference.h"
#include "reports/summary.h"

namespace nnconform {
namespace {

using Simplify = Number (*)(Number);
using Edit = std::function<void(Sketch&)>;

/// Sizes to try in place of `size`, smallest first: a few tiny ones, then ever smaller cuts.
std::set<std::int64_t> smallerSizes(std::int64_t size) {
  std::set<std::int64_t> sizes = {1, 2, 3};
  for (std::int64_t cut = size / 2; cut > 0; cut /= 2)
    sizes.insert({size - cut, size - (cut & ~1)});
  sizes.erase(sizes.lower_bound(size), sizes.end());
  return sizes;
}

/// The sets of axes that may have to shrink together, because operators tie their sizes.
std::vector<std::vector<LeafAxis>> axisGroups(const Sketch& sketch, std::int64_t size) {
  std::vector<LeafAxis> equal;
  std::vector<LeafAxis> multiples;
  for (const OperandId leaf : sketch.leaves()) {
    for (std::int64_t axis = 0; const std::int64_t other : sketch.values(leaf).shape()) {
      if (other == size) equal.push_back({leaf, axis});
      if (other % size == 0) multiples.push_back({leaf, axis});
      ++axis;
    }
  }
  std::vector<std::vector<LeafAxis>> groups = {equal};
  if (multiples.size() > equal.size()) groups.push_back(multiples);
  constexpr std::size_t kMostAxesForEverySubset = 7;
  if (equal.size() > kMostAxesForEverySubset) {
    for (const LeafAxis& axis : equal) groups.push_back({axis});
    return groups;
  }
  for (unsigned members = 1; members + 1 < 1U << equal.size(); ++members) {
    std::vector<LeafAxis>& group = groups.emplace_back();
    for (std::size_t i = 0; i < equal.size(); ++i) {
      if ((members >> i & 1U) != 0) group.push_back(equal[i]);
    }
  }
  return groups;
}

/// Keeps so many significant decimal digits.
Number toDigits(Number value, int digits) {
  if (!std::isfinite(value) || value == 0) return value;
  return std::stod(fmt::format("{:.{}g}", static_cast<double>(value), digits));
}

/// Ways to simplify a value, from the boldest. None undoes an earlier one.
constexpr std::array<Simplify, 4> kSimplifications = {
    [](Number) -> Number { return 0; },
    [](Number value) -> Number { return value == 0 ? value : 1; },
    [](Number value) { return toDigits(value, 1); },
    [](Number value) { return toDigits(value, 3); }};

class Shrinker {
 public:
  Shrinker(Case failing, const StillFails& stillFails, const ShrinkBudget& budget)
      : result_{std::move(failing)},
        sketch_(result_.best),
        stillFails_(stillFails),
        budget_(budget) {
    result_.best.expected.clear();
    result_.best.tolerance.reset();
  }

  Shrunk run() {
    try {
      if (graph().nodes.size() > kFewOperators) {
        bisectTail();
        cutHead();
      }
      while (cutTail() || cutHead() || bypassOperator()) {
      }
      // Simpler values often let the shapes shrink further.
      for (bool changed = !budget_.operatorsOnly; changed; changed = simplifyValues()) {
        while (cropShapes() || simplifyOptions() || squeezeShapes() || cutTail() || cutHead() ||
               bypassOperator() || loosenConstant()) {
        }
      }
      result_.minimal = true;
    } catch (const Interrupted&) {
      result_.minimal = false;
    }
    return std::move(result_);
  }

 private:
  const Graph& graph() const { return sketch_.graph; }

  /// Keeps an edit if the case still fails. Whatever referred to the graph is then void.
  bool attempt(const Edit& edit) {
    if (std::chrono::steady_clock::now() - start_ > budget_.time || interruptSignal() != 0) {
      throw Interrupted();
    }
    Sketch edited = sketch_;
    edit(edited);
    std::optional<Case> candidate = edited.finish(result_.best.name);
    if (!candidate || totalElements(candidate->graph) > mostElements_) return false;
    candidate->scenario = result_.best.scenario;
    ++result_.attempts;
    if (!stillFails_(*candidate)) return false;
    result_.best = *std::move(candidate);
    sketch_ = Sketch(result_.best);
    return true;
  }

  static std::int64_t totalElements(const Graph& graph) {
    std::int64_t total = 0;
    for (const OperandInfo& operand : graph.operands) total += operand.descriptor.elementCount();
    return total;
  }

  std::vector<OperandId> computedOperands() const {
    std::vector<OperandId> ids;
    for (const Node& node : graph().nodes)
      ids.insert(ids.end(), node.outputs.begin(), node.outputs.end());
    return ids;
  }

  /// Ends the graph where it turns wrong, in few attempts. A later operator may hide an error, so
  /// this need not be the earliest such place.
  void bisectTail() {
    for (std::size_t sound = 0; sound + 1 < graph().nodes.size();) {
      const std::size_t middle = (sound + graph().nodes.size() - 1) / 2;
      const OperandId id = graph().nodes[middle].outputs.front();
      if (!attempt([&](Sketch& sketch) { sketch.keepOnlyOutput(id); })) {
        sound = middle + 1;
      } else if (graph().nodes.size() <= middle) {
        sound = 0;  // Side branches went too, so the operators have other numbers now.
      }
    }
  }

  /// Ends the graph at the earliest operand that is already wrong.
  bool cutTail() {
    const std::vector<Port> outputs = graph().outputs;
    const std::vector<OperandId> last = graph().nodes.back().outputs;
    for (const OperandId id : computedOperands()) {
      if (outputs.size() == 1 && std::ranges::count(last, id) != 0) break;
      if (attempt([&](Sketch& sketch) { sketch.keepOnlyOutput(id); })) return true;
    }
    for (std::size_t i = 0; outputs.size() > 2 && i < outputs.size(); ++i) {
      if (attempt([&](Sketch& sketch) {
            sketch.graph.outputs.erase(sketch.graph.outputs.begin() + i);
          })) {
        return true;
      }
    }
    return false;
  }

  /// Feeds the graph the reference's value of the latest operand that it can.
  bool cutHead() {
    std::vector<OperandId> ids = computedOperands();
    ids.resize(ids.size() - graph().nodes.back().outputs.size());
    if (ids.empty()) return false;
    Graph exposed = result_.best.graph;
    exposed.outputs.clear();
    for (const OperandId id : computedOperands())
      exposed.outputs.push_back({fmt::to_string(id), id});
    const std::vector<Tensor> values = reference::evaluate(exposed, result_.best.inputs.value());
    for (std::size_t i = ids.size(); i-- > 0;) {
      for (const bool asConstant : {false, true}) {
        if (attempt([&](Sketch& sketch) { sketch.cut(ids[i], values[i], asConstant); }))
          return true;
      }
    }
    return false;
  }

  bool bypassOperator() {
    for (const Node& node : std::vector(graph().nodes)) {
      for (const OperandId input : node.inputs) {
        if (input == kAbsent || node.outputs.size() > 1 ||
            graph().descriptor(input) != graph().descriptor(node.outputs[0])) {
          continue;
        }
        if (attempt([&](Sketch& sketch) { sketch.replaceUses(node.outputs[0], input); }))
          return true;
      }
    }
    return false;
  }

  bool cropShapes() {
    std::set<std::int64_t, std::greater<>> sizes;
    for (const OperandId leaf : sketch_.leaves()) {
      sizes.insert(sketch_.values(leaf).shape().begin(), sketch_.values(leaf).shape().end());
    }
    sizes.erase(1);
    bool changed = false;
    for (const std::int64_t size : sizes) changed |= cropSize(size);
    return changed;
  }

  bool cropSize(std::int64_t size) {
    const auto groups = axisGroups(sketch_, size);
    for (const std::int64_t smaller : smallerSizes(size)) {
      for (const std::vector<LeafAxis>& group : groups) {
        for (const bool keepEnd : {false, true}) {
          if (!group.empty() &&
              attempt([&](Sketch& sketch) { sketch.crop(group, size, smaller, keepEnd); })) {
            return true;
          }
        }
      }
    }
    return false;
  }

  bool squeezeShapes() {
    std::set<std::pair<std::int64_t, std::int64_t>> places;
    for (const OperandId leaf : sketch_.leaves()) {
      const Shape& shape = sketch_.values(leaf).shape();
      for (std::int64_t axis = 0; axis < std::ssize(shape); ++axis) {
        if (shape[axis] == 1) places.emplace(std::ssize(shape), axis);
      }
    }
    return std::ranges::any_of(places, [&](const auto& place) {
      return attempt([&](Sketch& sketch) { sketch.squeeze(place.first, place.second); });
    });
  }

  bool simplifyOptions() {
    for (std::size_t node = 0; node < graph().nodes.size(); ++node) {
      if (dropOperand(node)) return true;
      Options options = graph().nodes[node].options;
      for (std::size_t field = 0; field < options.fields().size(); ++field) {
        if (simplifyField(node, field)) return true;
      }
    }
    return false;
  }

  bool dropOperand(std::size_t index) {
    const Node node = graph().nodes[index];
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      const OperandSpec::Presence presence = node.op->input(i).presence;
      if (presence == OperandSpec::kRequired || !node.has(i) || node.inputs.size() == 1) continue;
      const Edit drop = [&](Sketch& sketch) {
        std::vector<OperandId>& inputs = sketch.graph.nodes[index].inputs;
        inputs[i] = kAbsent;
        if (presence == OperandSpec::kSequence) std::erase(inputs, kAbsent);
      };
      if (attempt(drop)) return true;
    }
    return false;
  }

  /// Gives an option its default, or lowers an item of a list of sizes.
  bool simplifyField(std::size_t node, std::size_t index) {
    Options given = graph().nodes[node].options;
    Options defaults = graph().nodes[node].op->defaults;
    const Field field = given.fields()[index];
    const Field standard = defaults.fields()[index];
    if (sameValue(field, standard)) return false;
    const auto fieldIn = [&](Sketch& sketch) {
      return sketch.graph.nodes[node].options.fields()[index];
    };
    if (field.place == Field::kOption &&
        attempt([&](Sketch& sketch) { copyValue(standard, fieldIn(sketch)); })) {
      return true;
    }
    // The sizes of these follow from their input's.
    if (field.name == "splits" || field.name == "outputSizes" ||
        graph().nodes[node].op->name == "reshape")
      return false;
    const Ints* const list = listIn(field);
    for (std::size_t i = 0; list != nullptr && i < list->size(); ++i) {
      for (const std::int64_t lower : smallerSizes((*list)[i] + 1)) {
        if (attempt([&](Sketch& sketch) { (*listIn(fieldIn(sketch)))[i] = lower - 1; }))
          return true;
      }
    }
    return false;
  }

  bool loosenConstant() {
    const std::vector<OperandId> leaves = sketch_.leaves();
    return std::ranges::any_of(leaves, [&](OperandId leaf) {
      return !sketch_.isInput(leaf) && attempt([&](Sketch& sketch) { sketch.makeInput(leaf); });
    });
  }

  /// A scale of 0 may give anything, so a failure that it shows would prove nothing.
  bool isScale(OperandId leaf) const {
    return std::ranges::any_of(graph().nodes, [&](const Node& node) {
      return node.op->name.ends_with("quantizeLinear") && node.inputs[1] == leaf;
    });
  }

  bool simplifyValues() {
    bool changed = false;
    for (const Simplify simplify : kSimplifications) {
      for (const OperandId leaf : sketch_.leaves()) {
        if (simplify(1) == 0 && isScale(leaf)) continue;
        const Tensor before = sketch_.values(leaf);
        if (!simplifyRun(leaf, simplify, 0, before.size())) {
          simplifyHalves(leaf, simplify, 0, before.size(), kMostForks);
        }
        changed |= before != sketch_.values(leaf);
      }
    }
    return changed;
  }

  /// Whether the run of elements is now simple.
  bool simplifyRun(OperandId leaf, Simplify simplify, std::int64_t first, std::int64_t end) {
    Tensor values = sketch_.values(leaf);
    for (std::int64_t i = first; i < end; ++i) values.set(i, simplify(values.get(i)));
    return values == sketch_.values(leaf) ||
           attempt([&](Sketch& sketch) { sketch.setValues(leaf, values); });
  }

  /// Closes in on the elements that matter. Only a split into two halves that both do is counted.
  void simplifyHalves(OperandId leaf, Simplify simplify, std::int64_t first, std::int64_t end,
                      int forks) {
    if (end - first == 1 || forks == 0) return;
    const std::int64_t middle = (first + end) / 2;
    const bool front = simplifyRun(leaf, simplify, first, middle);
    const bool back = simplifyRun(leaf, simplify, middle, end);
    if (!front && !back) --forks;
    if (!front) simplifyHalves(leaf, simplify, first, middle, forks);
    if (!back) simplifyHalves(leaf, simplify, middle, end, forks);
  }

  /// Beyond so many, trying to end the graph at each operator in turn takes too long.
  static constexpr std::size_t kFewOperators = 32;
  /// Bounds the attempts on a tensor that has to stay large.
  static constexpr int kMostForks = 6;

  Shrunk result_;
  Sketch sketch_;
  const StillFails& stillFails_;
  ShrinkBudget budget_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  /// Dropping a stride or a window can make the results larger, but must not do so without end.
  std::int64_t mostElements_ = 2 * totalElements(result_.best.graph);
};

}  // namespace

std::string errorPattern(const Verdict& verdict) {
  const bool isError = verdict.status == Status::Refused ||
                       (verdict.status == Status::Fail && verdict.elements == 0);
  if (!isError) return "";
  std::string words = verdict.reason;
  std::ranges::replace_if(words, [](unsigned char c) { return std::isalnum(c) == 0; }, ' ');
  std::string pattern;
  std::istringstream stream(words);
  for (std::string word; stream >> word;) {
    if (word.find_first_of("0123456789") == std::string::npos) pattern += word + ' ';
  }
  return pattern;
}

StillFails failsLike(const Verdict& original, Backend& backend, const Profile& profile) {
  const auto manner = [](const Verdict& of) { return std::pair(of.status, errorPattern(of)); };
  return [manner, wanted = manner(original), &backend, &profile](const Case& testCase) {
    return manner(Trial(profile, testCase).run(backend).verdict) == wanted;
  };
}

Shrunk shrink(Case failing, const StillFails& stillFails, const ShrinkBudget& budget) {
  return Shrinker(std::move(failing), stillFails, budget).run();
}

Case withReferenceOutputs(Case testCase) {
  testCase.expected.clear();
  for (Tensor& output : reference::evaluate(testCase.graph, testCase.inputs.value())) {
    testCase.expected.push_back({output.descriptor(), std::move(output)});
  }
  return testCase;
}

std::string describeSize(const Graph& graph) {
  CaseEntry entry;
  describeGraph(entry, graph);
  return fmt::format("{} and {}", counted(std::ssize(graph.nodes), "operator"),
                     counted(entry.elements, "element"));
}

}  // namespace nnconform
