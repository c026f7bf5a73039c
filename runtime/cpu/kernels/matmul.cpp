#include "runtime/cpu/kernels/matmul.h"

#include "core/base/check.h"
#include "runtime/cpu/kernels/staging.h"
#include "runtime/cpu/kernels/tile_product.h"

#include <cblas.h>

#include <algorithm>
#include <utility>
#include <vector>

// OpenBLAS exports its buffer pool, but declares it in no public header.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" void* blas_memory_alloc(int position);
extern "C" void blas_memory_free(void* buffer);
// NOLINTEND(readability-identifier-naming)

namespace weft::cpu {
namespace {

/// Less work than this is done before a sleeping thread would wake.
constexpr std::int64_t kGrainMultiplyAdds = 1 << 20;

/// Up to this size OpenBLAS's AVX-512 cores run special kernels, some of which call malloc. Small
/// products avoid OpenBLAS on every processor, so that tests anywhere cover both paths.
constexpr std::int64_t kSmallMultiplyAdds = 100 * 100 * 100;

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
constexpr BlockShape kWidenedBlock{.rows = 512, .columns = 1024, .depth = 320};
static_assert(kWidenedBlock.floats() <= Workspace::kFloats);

/// Copies the right factor to `scratch` a panel at a time, laid out as the tile product needs.
void multiplySmall(const MatrixProduct& product, float* scratch) {
    constexpr std::int64_t kPanelDepth = 128;
    const Result panel{scratch, kTileColumns};
    forEachPiece({0, product.columns}, kTileColumns, [&](Range columns) {
        const MatrixProduct strip = product.columnRange(columns.first, columns.count);
        forEachPiece({0, product.depth}, kPanelDepth, [&](Range steps) {
            MatrixProduct part = strip.depthRange(steps.first, steps.count);
            copyTile(part.right, part.depth, part.columns, panel);
            part.right = panel.asFactor();
            multiplyTiles(part);
        });
    });
}

blasint toBlas(std::int64_t size) {
    WEFT_CHECK(std::in_range<blasint>(size));
    return static_cast<blasint>(size);
}

CBLAS_TRANSPOSE layoutOf(const Factor& factor) {
    return factor.isTransposed ? CblasTrans : CblasNoTrans;
}

void multiplyWithOpenBlas(const MatrixProduct& product) {
    const bool startsFromBias = product.bias != nullptr && !product.accumulate;
    if (startsFromBias) {
        const Factor biasInEachRow{.data = product.bias, .stride = 0};
        copyTile(biasInEachRow, product.rows, product.columns, product.result);
    }
    const float keptPart = startsFromBias || product.accumulate ? 1 : 0;
    cblas_sgemm(CblasRowMajor, layoutOf(product.left), layoutOf(product.right),
                toBlas(product.rows), toBlas(product.columns), toBlas(product.depth), 1,
                product.left.data, toBlas(product.left.stride), product.right.data,
                toBlas(product.right.stride), keptPart, product.result.data,
                toBlas(product.result.stride));
}

Factor readPanel(Staging& staging, const TensorFactor& factor, Range rows, Range columns) {
    if (factor.isTransposed) {
        return staging.read(blockOf(factor.view, columns, rows)).asFactor().transposed();
    }
    return staging.read(blockOf(factor.view, rows, columns)).asFactor();
}

/// Sums one block of the result over the whole depth, and only then rounds it.
void multiplyBlock(const TensorProduct& product, Range rows, Range columns, std::int64_t panelDepth,
                   Staging staging, float* scratch) {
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
        if (part.rows * part.columns * part.depth > kSmallMultiplyAdds) {
            multiplyWithOpenBlas(part);
        } else {
            multiplySmall(part, scratch);
        }
    });
    Staging::write(sums, block);
}

} // namespace

void prepareMatmul(const ThreadPool& pool) {
    openblas_set_num_threads(1);
    // OpenBLAS maps a buffer only when all that it has are taken, so take them all at once.
    std::vector<void*> buffers(pool.threads());
    std::ranges::generate(buffers, [] { return blas_memory_alloc(0); });
    std::ranges::for_each(buffers, blas_memory_free);
}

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
        float* scratch = pool.scratch(share).data();
        forEachPiece(ownRows, block.rows, [&](Range rows) {
            forEachPiece(ownColumns, block.columns, [&](Range columns) {
                multiplyBlock(product, rows, columns, block.depth, staging, scratch);
            });
        });
    });
}

std::string describeMatmul() {
    return std::string("OpenBLAS ") + openblas_get_corename();
}

} // namespace weft::cpu
