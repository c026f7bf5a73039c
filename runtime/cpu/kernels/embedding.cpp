#include "runtime/cpu/kernels/ops.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/cpu/kernels/embedding.cpp"
#include <hwy/foreach_target.h>

#include "runtime/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

/// The table's row for a token, or null if another shard holds it.
float* rowOfToken(const TensorView& table, const TensorView& ids, std::int64_t token) {
    const std::int64_t row = *ids.row<std::int32_t>(token) - table.firstRow;
    return row >= 0 && row < table.rows ? table.row(row) : nullptr;
}

/// Adds each row of `dy` to `destinationOf(token)`, unless that is null.
template <class Destination>
void scatterRows(ThreadPool& pool, const TensorView& dy, const Destination& destinationOf) {
    parallelColumns(pool, dy, [&](Share columns) HWY_ATTR {
        for (std::int64_t token = 0; token < dy.rows; ++token) {
            float* destination = destinationOf(token);
            if (destination == nullptr) {
                continue;
            }
            const float* source = dy.row(token);
            forEachChunk(columns.size(), [&](Chunk chunk) HWY_ATTR {
                chunk.addTo(chunk.load(source + columns.begin), destination + columns.begin);
            });
        }
    });
}

void embedding(const KernelArguments& arguments, ThreadPool& pool) {
    const TensorView& ids = arguments.inputs[0];
    const TensorView& table = arguments.inputs[1];
    const TensorView& y = arguments.outputs[0];
    parallelRows(pool, y, [&](std::int64_t token) {
        if (const float* source = rowOfToken(table, ids, token)) {
            std::copy_n(source, y.columns, y.row(token));
        } else {
            std::fill_n(y.row(token), y.columns, 0.0F);
        }
    });
}

void embeddingWeightGradient(const KernelArguments& arguments, ThreadPool& pool) {
    const TensorView& ids = arguments.inputs[0];
    const TensorView& dy = arguments.inputs[1];
    const TensorView& dtable = arguments.outputs[0];
    scatterRows(pool, dy, [&](std::int64_t token) { return rowOfToken(dtable, ids, token); });
}

void addPositions(const KernelArguments& arguments, ThreadPool& pool) {
    const std::int64_t length = std::get<SequenceAttributes>(arguments.attributes).length;
    const TensorView& shape = arguments.outputs[0];
    parallelRows(pool, shape, [&](std::int64_t token) HWY_ATTR {
        const float* x = arguments.inputs[0].row(token);
        const float* position = arguments.inputs[1].row(token % length);
        float* y = arguments.outputs[0].row(token);
        forEachChunk(shape.columns, [&](Chunk chunk) HWY_ATTR {
            chunk.store(chunk.load(x) + chunk.load(position), y);
        });
    });
}

void positionsWeightGradient(const KernelArguments& arguments, ThreadPool& pool) {
    const std::int64_t length = std::get<SequenceAttributes>(arguments.attributes).length;
    const TensorView& dy = arguments.inputs[0];
    const TensorView& dtable = arguments.outputs[0];
    scatterRows(pool, dy, [&](std::int64_t token) { return dtable.row(token % length); });
}

} // namespace
} // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

WEFT_EXPORT_KERNEL(embedding)
WEFT_EXPORT_KERNEL(embeddingWeightGradient)
WEFT_EXPORT_KERNEL(addPositions)
WEFT_EXPORT_KERNEL(positionsWeightGradient)

} // namespace weft::cpu
#endif
