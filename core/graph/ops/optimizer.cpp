#include "core/graph/op_definition.h"

namespace weft {
namespace {

/// The weight and its moments are read as well as written; the 16-bit copy is not.
Work updateWork(const OperandSizes& sizes) {
    Work work = streamingWork(sizes);
    for (const OperandSize& output : sizes.outputs) {
        work.bytes += bytesOf(output.element) > 2 ? output.bytes() : 0;
    }
    return work;
}

} // namespace

// These run on a rank's own shards, outside any graph.

OpDefinition definitions::maskGradient() {
    return {.work = updateWork};
}

OpDefinition definitions::squaredNorm() {
    return {};
}

OpDefinition definitions::adamW() {
    return {.work = updateWork};
}

OpDefinition definitions::adamW8Bit() {
    return {.work = updateWork};
}

OpDefinition definitions::sgd() {
    return {.work = updateWork};
}

} // namespace weft
