#include "runtime/cpu/kernels/matmul.h"

#include "runtime/cpu/kernels/blocked_product.h"
#include "runtime/cpu/kernels/staging.h"
#include "runtime/cpu/kernels/tile_product.h"

#include <algorithm>

namespace weft::cpu {
namespace {

/// Less work than this is done before a sleeping thread would wake.
constexpr std::int64_t kGrainMultiplyAdds = 1 << 20;

/// How much of a product is staged at a time.
struct BlockShape {
    std::int64_t rows = 0;
    std::int64_t columns = 0;
    std::int64_t depth = 0;

    /// The sums, the bias and a panel of each factor.
    constexpr std::int64_t floats() const {
        return (rows + 1) * columns + (rows + columns) * depth;
    }
};

/// A panel is widened again for each block that reads it, so blocks are as large as will fit.
constexpr BlockShape kWidenedBlock{.rows = 576, .columns = 1024, .depth = kPanelDepth};
static_assert(kWidenedBlock.floats() <= Workspace::kFloats);

Factor readPanel(Staging& staging, const TensorFactor& factor, Range rows, Range columns) {
    if (factor.isTransposed) {
        return staging.read(blockOf(factor.view, columns, rows)).asFactor().transposed();
    }
    return staging.read(blockOf(factor.view, rows, columns)).asFactor();
}

/// Sums one block of the result over the whole depth, and only then rounds it.
void multiplyBlock(const TensorProduct& product, Range rows, Range columns, std::int64_t panelDepth,
                   Staging staging, std::span<float> scratch) {
    const TensorView block = blockOf(product.result, rows, columns);
    const Result sums = product.accumulate ? staging.read(block) : staging.reserve(block);
    const float* bias = nullptr;
    if (product.bias != nullptr) {
        bias = staging.read(blockOf(*product.bias, {0, 1}, columns)).data;
    }
    forEachPiece({0, product.depth()}, panelDepth, [&](Range steps) {
        Staging panels = staging;
        const MatrixProduct part{.rows = rows.count,
                                 .columns = columns.count,
                                 .depth = steps.count,
                                 .left = readPanel(panels, product.left, rows, steps),
                                 .right = readPanel(panels, product.right, steps, columns),
                                 .result = sums,
                                 .bias = bias,
                                 .accumulate = product.accumulate || steps.first > 0};
        multiplyBlocked(part, scratch);
    });
    Staging::write(sums, block);
}

} // namespace

void multiply(ThreadPool& pool, const TensorProduct& product) {
    const BlockShape whole{product.result.rows, product.result.columns, product.depth()};
    if (whole.rows == 0 || whole.columns == 0) {
        return;
    }
    const BlockShape block = product.left.view.type == DataType::Float32 ? whole : kWidenedBlock;

    // Every thread packs all of the factor that is not divided, so divide the larger one.
    const bool byRows = whole.rows >= whole.columns;
    const std::int64_t count = byRows ? whole.rows : whole.columns;
    const std::int64_t unit = byRows ? kTileRows : kTileColumns;
    const std::int64_t unitMultiplyAdds =
        unit * std::min(whole.rows, whole.columns) * std::max<std::int64_t>(whole.depth, 1);
    const std::int64_t grain = unit * divideRoundingUp(kGrainMultiplyAdds, unitMultiplyAdds);

    pool.parallelFor(count, grain, [&](Share share) {
        const Range divided{share.begin, share.size()};
        const Range ownRows = byRows ? divided : Range{0, whole.rows};
        const Range ownColumns = byRows ? Range{0, whole.columns} : divided;
        const Staging staging(pool.workspace(share));
        const std::span<float> scratch = pool.scratch(share);
        forEachPiece(ownRows, block.rows, [&](Range rows) {
            forEachPiece(ownColumns, block.columns, [&](Range columns) {
                multiplyBlock(product, rows, columns, block.depth, staging, scratch);
            });
        });
    });
}

} // namespace weft::cpu
