#include "core/graph/op_definition.h"

namespace weft {
namespace {

/// The weight and the two moments are read as well as written.
Work adamWWork(const OperandSizes& sizes) {
    return {.bytes = streamingWork(sizes).bytes + 3 * sizes.outputs[0].bytes()};
}

} // namespace

// These run on a rank's own shards, outside any graph.
std::vector<OpDefinition> optimizerOps() {
    return {
        {.kind = OpKind::SquaredNorm},
        {.kind = OpKind::AdamW, .work = adamWWork},
    };
}

} // namespace weft
