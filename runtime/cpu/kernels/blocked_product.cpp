#include "runtime/cpu/kernels/blocked_product.h"

#include "runtime/cpu/kernels/loops.h"
#include "runtime/cpu/kernels/prefetch.h"
#include "runtime/cpu/kernels/staging.h"

#include <unistd.h>

#include <cstring>

// A panel of the right factor is copied into strips as wide as a register tile, and stays in the
// second-level cache while the rows of the left factor pass it, a band at a time.

namespace weft::cpu {
namespace {

constexpr std::int64_t kMostPanelColumns = 512;
constexpr std::int64_t kBandRows = 16 * kTileRows;

/// Padded, or the tiles of a band would all fall in one set of the cache.
constexpr std::int64_t kPackedTileFloats = kTileRows * kPanelDepth + kCacheLineFloats;
constexpr std::int64_t kPanelFloats = kPanelDepth * kMostPanelColumns;
static_assert(kPanelFloats + kBandRows / kTileRows * kPackedTileFloats <= Scratch::kFloats);

/// As many as fill half of the second-level cache, where its size is known.
std::int64_t panelColumns() {
    constexpr std::int64_t kStripBytes = kPanelDepth * kTileColumns * std::int64_t{sizeof(float)};
    static const std::int64_t cacheBytes = ::sysconf(_SC_LEVEL2_CACHE_SIZE);
    const std::int64_t fitting = cacheBytes / 2 / kStripBytes * kTileColumns;
    return fitting > 0 ? std::min(fitting, kMostPanelColumns) : kMostPanelColumns / 2;
}

/// Fetches the next band of the left factor in parts, so that it arrives behind the arithmetic.
class Lookahead {
public:
    Lookahead(const MatrixProduct& band, std::int64_t parts)
        : m_matrix(band.left),
          m_storedRows(band.left.isTransposed ? band.depth : band.rows),
          m_rowFloats(band.left.isTransposed ? band.rows : band.depth),
          m_rowsPerPart(divideRoundingUp(m_storedRows, parts)) {}

    void fetchPart() {
        const std::int64_t rows = std::min(m_rowsPerPart, m_storedRows - m_nextRow);
        if (rows > 0) {
            prefetch(m_matrix.data + m_nextRow * m_matrix.stride, rows, m_rowFloats,
                     m_matrix.stride);
            m_nextRow += rows;
        }
    }

private:
    Factor m_matrix;
    std::int64_t m_storedRows;
    std::int64_t m_rowFloats;
    std::int64_t m_rowsPerPart;
    std::int64_t m_nextRow = 0;
};

/// The copies that the tiles read.
struct Packing {
    float* panel = nullptr;
    float* band = nullptr;
    std::int64_t stripColumns = 0;

    Result strip(std::int64_t column, std::int64_t depth) const {
        return {panel + column * depth, stripColumns};
    }
    Result tile(std::int64_t row) const {
        return {band + row / kTileRows * kPackedTileFloats, kTileRows};
    }
};

void packRight(const MatrixProduct& panel, const Packing& packing) {
    // Either way, memory is read along a few of its rows at a time.
    const std::int64_t stepsAtOnce = panel.right.isTransposed ? kPanelDepth : 8;
    forEachPiece({0, panel.depth}, stepsAtOnce, [&](Range steps) {
        forEachPiece({0, panel.columns}, packing.stripColumns, [&](Range columns) {
            copyTile(panel.right.from(steps.first, columns.first), steps.count, columns.count,
                     packing.strip(columns.first, panel.depth).from(steps.first, 0));
        });
    });
}

/// A left factor stored by rows is read where it lies. By columns, each step would be a new line.
void packTransposedLeft(const MatrixProduct& band, const Packing& packing) {
    const std::int64_t wholeRows = band.rows - band.rows % kTileRows;
    for (std::int64_t step = 0; step < band.depth; ++step) {
        const float* source = band.left.from(0, step).data;
        float* destination = packing.tile(0).row(step);
        for (std::int64_t row = 0; row < wholeRows; row += kTileRows) {
            std::memcpy(destination, source + row, kTileRows * sizeof(float));
            destination += kPackedTileFloats;
        }
        std::copy(source + wholeRows, source + band.rows, destination);
    }
}

void multiplyBand(const MatrixProduct& band, const MatrixProduct& nextBand,
                  const Packing& packing) {
    const std::int64_t strips = divideRoundingUp(band.columns, packing.stripColumns);
    Lookahead lookahead(nextBand, strips * divideRoundingUp(band.rows, kTileRows));
    if (band.left.isTransposed) {
        packTransposedLeft(band, packing);
    }
    forEachPiece({0, band.rows}, kTileRows, [&](Range rows) {
        MatrixProduct line = band.rowRange(rows.first, rows.count);
        if (band.left.isTransposed) {
            line.left = packing.tile(rows.first).asFactor().transposed();
        }
        // Changed in place: a copy for each tile would wait for the last tile's stores.
        MatrixProduct tile = line;
        tile.right = packing.strip(0, band.depth).asFactor();
        forEachPiece({0, band.columns}, packing.stripColumns, [&](Range columns) {
            tile.columns = columns.count;
            tile.right.data = packing.strip(columns.first, band.depth).data;
            tile.result.data = line.result.data + columns.first;
            tile.bias = line.bias != nullptr ? line.bias + columns.first : nullptr;
            prefetch(tile.result.data, tile.rows, tile.columns, tile.result.stride);
            lookahead.fetchPart();
            multiplyTiles(tile);
        });
    });
}

void multiplyPanel(const MatrixProduct& panel, const Packing& packing) {
    packRight(panel, packing);
    forEachPiece({0, panel.rows}, kBandRows, [&](Range rows) {
        const std::int64_t nextRows = std::min(kBandRows, panel.rows - rows.end());
        multiplyBand(panel.rowRange(rows.first, rows.count),
                     panel.rowRange(nextRows > 0 ? rows.end() : 0, nextRows), packing);
    });
}

} // namespace

void multiplyBlocked(const MatrixProduct& product, std::span<float> scratch) {
    const Packing packing{.panel = scratch.data(),
                          .band = scratch.data() + kPanelFloats,
                          .stripColumns = stripColumns()};
    forEachPiece({0, product.columns}, panelColumns(), [&](Range columns) {
        const MatrixProduct part = product.columnRange(columns.first, columns.count);
        forEachPiece({0, product.depth}, kPanelDepth, [&](Range steps) {
            multiplyPanel(part.depthRange(steps.first, steps.count), packing);
        });
    });
}

} // namespace weft::cpu
