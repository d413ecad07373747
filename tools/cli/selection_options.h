#pragma once

// The options that say which cases a command works on.

#include "harness/run/selection.h"
#include "tools/cli/command.h"

namespace nnconform::cli {

/// Adds PATH... and the options that narrow it down.
void addSelectionOptions(CLI::App& app, Selection& selection);

/// Adds --dim, --input and --input-seed alone.
void addModelOptions(CLI::App& app, ModelSettings& settings);

/// Adds --define.
void addDefineOption(CLI::App& app, DefinedOperators& definitions);

/// Adds --shard alone.
CLI::Option* addShardOption(CLI::App& app, Shard& shard);

}  // namespace nnconform::cli
