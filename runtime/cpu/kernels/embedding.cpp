#include "runtime/cpu/kernels/ops.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/cpu/kernels/embedding.cpp"
#include <hwy/foreach_target.h>

#include "runtime/cpu/kernels/export-inl.h"
#include "runtime/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

/// The table's row for a token, or null if another shard holds it.
template <class Element>
Element* rowOfToken(const TensorView& table, const TensorView& ids, std::int64_t token) {
    const std::int64_t row = *ids.row<std::int32_t>(token) - table.firstRow;
    return row >= 0 && row < table.rows ? table.row<Element>(row) : nullptr;
}

/// Adds each row of `dy` to `destinationOf(token)`, unless that is null.
template <class Stored, class Destination>
void scatterRows(ThreadPool& pool, const TensorView& dy, const Destination& destinationOf) {
    parallelColumns(pool, dy, [&](Share columns) HWY_ATTR {
        for (std::int64_t token = 0; token < dy.rows; ++token) {
            float* destination = destinationOf(token);
            if (destination == nullptr) {
                continue;
            }
            const Stored* source = dy.row<Stored>(token);
            forEachChunk(columns.size(), [&](Chunk chunk) HWY_ATTR {
                chunk.addTo(chunk.load(source + columns.begin), destination + columns.begin);
            });
        }
    });
}

template <class Stored>
void embedding(const KernelArguments& arguments, ThreadPool& pool) {
    const TensorView& ids = arguments.inputs[0];
    const TensorView& table = arguments.inputs[1];
    const TensorView& y = arguments.outputs[0];
    parallelRows(pool, y, [&](std::int64_t token) {
        if (const Stored* source = rowOfToken<Stored>(table, ids, token)) {
            std::copy_n(source, y.columns, y.row<Stored>(token));
        } else {
            std::fill_n(y.row<Stored>(token), y.columns, Stored{});
        }
    });
}

template <class Stored>
void embeddingWeightGradient(const KernelArguments& arguments, ThreadPool& pool) {
    const TensorView& ids = arguments.inputs[0];
    const TensorView& dy = arguments.inputs[1];
    const TensorView& dtable = arguments.outputs[0];
    scatterRows<Stored>(pool, dy,
                        [&](std::int64_t token) { return rowOfToken<float>(dtable, ids, token); });
}

template <class Stored>
void addPositions(const KernelArguments& arguments, ThreadPool& pool) {
    const std::int64_t length = std::get<SequenceAttributes>(arguments.attributes).length;
    const TensorView& shape = arguments.outputs[0];
    parallelRows(pool, shape, [&](std::int64_t token) HWY_ATTR {
        const Stored* x = arguments.inputs[0].row<Stored>(token);
        const Stored* position = arguments.inputs[1].row<Stored>(token % length);
        Stored* y = arguments.outputs[0].row<Stored>(token);
        forEachChunk(shape.columns, [&](Chunk chunk) HWY_ATTR {
            chunk.store(chunk.load(x) + chunk.load(position), y);
        });
    });
}

template <class Stored>
void positionsWeightGradient(const KernelArguments& arguments, ThreadPool& pool) {
    const std::int64_t length = std::get<SequenceAttributes>(arguments.attributes).length;
    const TensorView& dy = arguments.inputs[0];
    const TensorView& dtable = arguments.outputs[0];
    scatterRows<Stored>(pool, dy, [&](std::int64_t token) { return dtable.row(token % length); });
}

} // namespace
} // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

namespace weft::cpu {

WEFT_EXPORT_KERNEL_TEMPLATE(embedding)
WEFT_EXPORT_KERNEL_TEMPLATE(embeddingWeightGradient)
WEFT_EXPORT_KERNEL_TEMPLATE(addPositions)
WEFT_EXPORT_KERNEL_TEMPLATE(positionsWeightGradient)

} // namespace weft::cpu
