#include "runtime/cpu/kernels/staging.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/cpu/kernels/staging.cpp"
#include <hwy/foreach_target.h>

#include "runtime/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

template <class From, class To>
HWY_INLINE void convertRow(const From* source, std::int64_t count, To* destination) {
    forEachChunk(count,
                 [&](Chunk chunk) HWY_ATTR { chunk.store(chunk.load(source), destination); });
}

void widenBlock(const TensorView& block, Result standIn) {
    withStorage(block.type, [&]<class Stored>(Stored) HWY_ATTR {
        for (std::int64_t row = 0; row < block.rows; ++row) {
            convertRow(block.row<Stored>(row), block.columns, standIn.row(row));
        }
    });
}

void narrowBlock(Result standIn, const TensorView& block) {
    withStorage(block.type, [&]<class Stored>(Stored) HWY_ATTR {
        for (std::int64_t row = 0; row < block.rows; ++row) {
            convertRow(standIn.row(row), block.columns, block.row<Stored>(row));
        }
    });
}

} // namespace
} // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

HWY_EXPORT(widenBlock);
HWY_EXPORT(narrowBlock);

Result Staging::read(const TensorView& block) {
    const Result standIn = reserve(block);
    if (block.type != DataType::Float32) {
        HWY_DYNAMIC_DISPATCH(widenBlock)(block, standIn);
    }
    return standIn;
}

void Staging::write(Result standIn, const TensorView& block) {
    if (block.type != DataType::Float32) {
        HWY_DYNAMIC_DISPATCH(narrowBlock)(standIn, block);
    }
}

} // namespace weft::cpu
#endif
