#include "runtime/cpu/kernels/matmul.h"

#include "core/base/check.h"
#include "runtime/cpu/kernels/packed_matmul.h"
#include "runtime/cpu/kernels/tile_product.h"

#include <cblas.h>
#include <hwy/targets.h>

#include <algorithm>
#include <string_view>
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

/// Up to this size OpenBLAS's AVX-512 cores run special kernels, some of which call malloc.
constexpr std::int64_t kSmallMultiplyAdds = 100 * 100 * 100;

bool hasAvx512() {
    return highwayTarget() == HWY_AVX3;
}

bool openBlasUsesAvx512() {
    static const std::string_view core = openblas_get_corename();
    return core == "SkylakeX" || core == "Cooperlake" || core == "SapphireRapids";
}

bool usesOpenBlas(const MatrixProduct& product) {
    if (openBlasUsesAvx512()) {
        return product.rows * product.columns * product.depth > kSmallMultiplyAdds;
    }
    return !hasAvx512() && product.depth > 0;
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
        if (usesOpenBlas(part)) {
            multiplyWithOpenBlas(part);
        } else {
            multiplyPacked(part, pool.scratch(share));
        }
    });
}

std::string describeMatmul() {
    const std::string openBlas = std::string("OpenBLAS ") + openblas_get_corename();
    return hasAvx512() && !openBlasUsesAvx512() ? "packed matmul in place of " + openBlas
                                                : openBlas;
}

} // namespace weft::cpu
