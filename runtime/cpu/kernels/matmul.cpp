#include "runtime/cpu/kernels/matmul.h"

#include "core/base/check.h"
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

/// Copies the right factor to `scratch` a panel at a time, laid out as the tile product needs.
void multiplySmall(const MatrixProduct& product, float* scratch) {
    constexpr std::int64_t kPanelDepth = 128;
    const Result panel{scratch, kTileColumns};
    // A product with no depth still has a result to write.
    const std::int64_t lastStep = std::max<std::int64_t>(product.depth - 1, 0);
    for (std::int64_t column = 0; column < product.columns; column += kTileColumns) {
        const std::int64_t width = std::min(kTileColumns, product.columns - column);
        for (std::int64_t step = 0; step <= lastStep; step += kPanelDepth) {
            const std::int64_t depth = std::min(kPanelDepth, product.depth - step);
            MatrixProduct part = product.columnRange(column, width).depthRange(step, depth);
            copyTile(part.right, depth, width, panel);
            part.right = panel.asFactor();
            multiplyTiles(part);
        }
    }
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

} // namespace

void prepareMatmul(const ThreadPool& pool) {
    openblas_set_num_threads(1);
    // OpenBLAS maps a buffer only when all that it has are taken, so take them all at once.
    std::vector<void*> buffers(pool.threads());
    std::ranges::generate(buffers, [] { return blas_memory_alloc(0); });
    std::ranges::for_each(buffers, blas_memory_free);
}

void multiply(ThreadPool& pool, const MatrixProduct& product) {
    if (product.rows == 0 || product.columns == 0) {
        return;
    }
    // Every thread packs all of the factor that is not divided, so divide the larger one.
    const bool byRows = product.rows >= product.columns;
    const std::int64_t count = byRows ? product.rows : product.columns;
    const std::int64_t unit = byRows ? kTileRows : kTileColumns;
    const std::int64_t unitMultiplyAdds =
        unit * std::min(product.rows, product.columns) * std::max<std::int64_t>(product.depth, 1);
    const std::int64_t grain = unit * divideRoundingUp(kGrainMultiplyAdds, unitMultiplyAdds);

    pool.parallelFor(count, grain, [&](Share share) {
        const MatrixProduct part = byRows ? product.rowRange(share.begin, share.size())
                                          : product.columnRange(share.begin, share.size());
        if (part.rows * part.columns * part.depth > kSmallMultiplyAdds) {
            multiplyWithOpenBlas(part);
        } else {
            multiplySmall(part, pool.scratch(share));
        }
    });
}

std::string describeMatmul() {
    return std::string("OpenBLAS ") + openblas_get_corename();
}

} // namespace weft::cpu
