#pragma once

// Whether a case fits in memory, told before any of its tensors is made.

#include <cstdint>

#include "testcases/case_file.h"

namespace nnconform {

/// What is done with a case's values.
enum class CaseUse : std::uint8_t { Listing, Computing, Judging };

/// The least of the machine's memory, the container's, and the limits of `ulimit -v` and `-d`, less
/// what the program has mapped already.
std::int64_t usableMemory();

/// Under `ulimit -v`, keeps each thread from reserving 64 MiB for a heap of its own. Call it before
/// there are threads.
void spareAddressSpace();

/// The most bytes that a case should take, here and in one worker, even if every result is wrong.
std::int64_t estimateMemory(const CaseEntry& entry, CaseUse use = CaseUse::Judging);

}  // namespace nnconform
