#pragma once

#include "core/trace/run_folder.h"
#include "runtime/remote/frames.h"

namespace weft::remote {

/// A folder from someone else could have a pipe, or a link to a file of the user's, in place of one
/// that a mirror writes. Throws InputError.
void requireOwnFiles(const RunFolder& mirror);

/// Writes a frame of `relayRun`. Its name only chooses among the mirror's own files. Throws
/// ScriptFailed if it does not fit what they hold.
void addToMirror(const RunFolder& mirror, const Frame& frame);

} // namespace weft::remote
