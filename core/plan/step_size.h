#pragma once

#include "core/base/diagnostic.h"
#include "core/model/shape.h"

// The limits that keep a compile within seconds, and every count of bytes within 64 bits.

namespace weft {

/// The most passes of a microbatch through a block that one step may have.
inline constexpr std::int64_t kMaxBlockPasses = 1 << 20;

/// The layers, the embeddings, the final norm and the head.
std::int64_t mostBlocksOf(const ModelShape& model);

/// For a plan whose batch and sequence are in range, shared among so many pipelines.
void checkStepSize(const Plan& plan, const ModelShape& model, std::int64_t replicas,
                   Diagnostics& diagnostics);

} // namespace weft
