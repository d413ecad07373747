#include "reference/tolerance/node_model.h"

namespace nnconform::reference {

NodeModel::NodeModel(const Site& site, const Profile& usedProfile, const ToleranceRequest& request,
                     const EpilogueFinder& epilogues)
    : profile(usedProfile), rule(profile.rule(*site.node.op, site.inputType())) {
  Alternatives accepted = (rule.accepted | request.with) & ~request.without;
  // The number types apply these to any sum, and a profile may accept them for every operator.
  for (const Alternative id : {kTruncatedSums, kTf32Operands, kBfloat16Operands}) {
    if (!std::ranges::contains(allAlternatives()[id].operators, site.node.op->name)) {
      accepted.reset(id);
    }
  }
  const DataType type = isFloat(site.inputType()) ? site.inputType() : site.outputType();
  arithmetic = arithmeticOf(profile, rule, type, accepted);
  if (!accepted[kFoldedIntoProduct]) return;
  FoldedEpilogue epilogue = epilogues.findEpilogue(site.node);
  arithmetic.foldsScale = epilogue.roundsWeights;
  foldedAddends = std::move(epilogue.addends);
}

}  // namespace nnconform::reference
