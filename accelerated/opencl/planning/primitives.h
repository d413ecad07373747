#pragma once

// How each of the compiler's primitives becomes launches. Unless the planner is specializing, the
// tail of any but a map is a plain store.

#include "accelerated/opencl/planning/planner.h"

namespace nnconform::opencl {

void planPrimitive(Planner& planner, compiler::Map, compiler::Step step);
void planPrimitive(Planner& planner, compiler::Reduce reduce, compiler::Step step);
void planPrimitive(Planner& planner, compiler::Scan scan, compiler::Step step);
void planPrimitive(Planner& planner, compiler::Normalize normalize, compiler::Step step);
void planPrimitive(Planner& planner, compiler::Product, compiler::Step step);
void planPrimitive(Planner& planner, const compiler::Convolution& convolution, compiler::Step step);
void planPrimitive(Planner& planner, const compiler::Pool& pool, compiler::Step step);
void planPrimitive(Planner& planner, compiler::Resample, compiler::Step step);
void planPrimitive(Planner& planner, const compiler::Gather& gather, compiler::Step step);
void planPrimitive(Planner& planner, const compiler::Scatter& scatter, const compiler::Step& step);

/// Sums the products of two float sources [outer, extent, inner] along their middle axis.
void planWeightedSum(Planner& planner, compiler::Step step);

/// A convolution as a sum over each window, with no matrix product.
void planDirectly(Planner& planner, const compiler::Convolution& convolution, compiler::Step step);

}  // namespace nnconform::opencl
