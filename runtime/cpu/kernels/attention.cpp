#include "runtime/cpu/kernels/attention_tiling.h"
#include "runtime/cpu/kernels/ops.h"
#include "runtime/cpu/kernels/prefetch.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/cpu/kernels/attention.cpp"
#include <hwy/foreach_target.h>

#include "runtime/cpu/kernels/export-inl.h"
#include "runtime/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

// Tiles are held transposed, with a column for each query. The softmax then runs down the columns
// and needs no sums across lanes, and k and v need no transposing or padding.
// Lanes past a tile's last query hold leftovers, and never mix with the others.

using PerQuery = std::array<float, kTileQueries>;

/// Calls `body(Chunk)` on the whole vectors that hold these queries.
template <class Body>
HWY_INLINE HWY_FLATTEN void forEachQueryChunk(Range queries, const Body& body) {
    for (std::int64_t query = queries.first; query < queries.end(); query += kLanes) {
        body(Chunk{query});
    }
}

/// Which of a chunk's queries may not see `key`.
HWY_INLINE hn::Mask<Floats> hiddenFrom(const QueryTile& tile, Chunk queries, std::int64_t key) {
    const std::int64_t hidden = key - tile.diagonal - queries.offset;
    return hn::FirstN(kFloats, std::clamp<std::int64_t>(hidden, 0, kLanes));
}

/// Gives the pairs that a sparse mask hides a score of minus infinity.
void hideUnreached(const QueryTile& tile, Range keys, Result scores) {
    const std::int64_t end = tile.diagonal + tile.queries;
    for (std::int64_t key = keys.first; !tile.sparsity.isDense() && key < keys.end(); ++key) {
        float* row = scores.row(key - keys.first);
        for (std::int64_t query = tile.diagonal; query < end;) {
            const std::int64_t reaching = std::min(end, tile.sparsity.nextQuery(query, key, key));
            std::fill(row + (query - tile.diagonal), row + (reaching - tile.diagonal), -kInfinity);
            query = std::max(reaching + 1, tile.sparsity.endOfRun(reaching, key));
        }
    }
}

HWY_INLINE void scaleColumns(Result matrix, std::int64_t rows, Chunk columns, Vector factors) {
    for (std::int64_t row = 0; row < rows; ++row) {
        columns.store(columns.load(matrix.row(row)) * factors, matrix.row(row));
    }
}

/// result[keys,queries] = source[keys,d] transposed[d,queries]
void dotWithKeys(const ScoreBlock& block, std::int64_t headDim, Result source, Result transposed,
                 Result result) {
    multiplyTiles({.rows = block.keys.count,
                   .columns = block.queries.count,
                   .depth = headDim,
                   .left = source.asFactor(),
                   .right = transposed.from(0, block.queries.first).asFactor(),
                   .result = result.from(0, block.queries.first)});
}

/// result[d,queries] += source[keys,d]' weights[keys,queries]
void addOverKeys(const ScoreBlock& block, std::int64_t headDim, Result source, Result weights,
                 Result result) {
    multiplyTiles({.rows = headDim,
                   .columns = block.queries.count,
                   .depth = block.keys.count,
                   .left = source.asFactor().transposed(),
                   .right = weights.from(0, block.queries.first).asFactor(),
                   .result = result.from(0, block.queries.first),
                   .accumulate = true});
}

/// result[keys,d] += weights[keys,queries] source[queries,d]
void addOverQueries(const ScoreBlock& block, std::int64_t headDim, Result weights, Result source,
                    Result result) {
    multiplyTiles({.rows = block.keys.count,
                   .columns = headDim,
                   .depth = block.queries.count,
                   .left = weights.from(0, block.queries.first).asFactor(),
                   .right = source.from(block.queries.first, 0).asFactor(),
                   .result = result,
                   .accumulate = true});
}

/// Transposes result[d,queries] into the tile's part of `view`.
void writeQueries(const QueryTile& tile, Result result, const TensorView& view, Staging staging) {
    const TensorView block = tile.queriesIn(view);
    const Result rows = staging.reserve(block);
    copyTile(result.asFactor().transposed(), tile.queries, tile.headDim, rows);
    Staging::write(rows, block);
}

/// The softmax of each query's scores, built up one tile of keys at a time.
struct OnlineSoftmax {
    PerQuery maxima;
    PerQuery sums{};

    OnlineSoftmax() { maxima.fill(kLowest); }

    /// Turns products into weights relative to the new maximum. Returns the factor that brings
    /// earlier weights to the same footing.
    HWY_INLINE Vector absorb(const QueryTile& tile, Chunk queries, Range keys, float scoreScale,
                             Result scores) {
        const Vector oldMaximum = queries.load(maxima.data());
        Vector maximum = oldMaximum;
        for (std::int64_t key = 0; key < keys.count; ++key) {
            const Vector score =
                hn::IfThenElse(hiddenFrom(tile, queries, keys.first + key), splat(-kInfinity),
                               queries.load(scores.row(key)) * splat(scoreScale));
            queries.store(score, scores.row(key));
            maximum = hn::Max(maximum, score);
        }
        Vector sum = splat(0);
        for (std::int64_t key = 0; key < keys.count; ++key) {
            const Vector weight = exponential(queries.load(scores.row(key)) - maximum);
            queries.store(weight, scores.row(key));
            sum += weight;
        }
        const Vector rescale = exponential(oldMaximum - maximum);
        queries.store(maximum, maxima.data());
        queries.store(hn::MulAdd(queries.load(sums.data()), rescale, sum), sums.data());
        return rescale;
    }
};

void attendTile(const KernelArguments& arguments, const AttentionTiling& tiling,
                const QueryTile& tile, ScratchMatrices scratch, Staging staging) {
    const TensorView& q = arguments.inputs[0];
    const TensorView& k = arguments.inputs[1];
    const TensorView& v = arguments.inputs[2];
    const TensorView& y = arguments.outputs[0];
    const TensorView& logSumExp = arguments.outputs[1];
    const std::int64_t headDim = tiling.headDim();

    prefetch(tile.queriesIn(q));
    prefetch(tile.keysIn(k, tile.lastKeys()));
    prefetch(tile.keysIn(v, tile.lastKeys()));
    prefetch(tile.queriesIn(y));
    const Result qColumns = scratch.take(headDim, kTileQueries);
    const Result yColumns = scratch.take(headDim, kTileQueries);
    const Result scores = scratch.take(kTileKeys, kTileQueries);
    const Result qRows = staging.read(tile.queriesIn(q));
    copyTile(qRows.asFactor().transposed(), headDim, tile.queries, qColumns);
    std::fill_n(yColumns.data, headDim * yColumns.stride, 0.0F);

    OnlineSoftmax softmax;
    for (std::int64_t firstKey = tile.nextKey(0); firstKey < tile.keys;) {
        const ScoreBlock block = tile.blockAt(firstKey, tile.keys);
        Staging keyStaging = staging;
        const Result kRows = keyStaging.read(tile.keysIn(k, block.keys));
        const Result vRows = keyStaging.read(tile.keysIn(v, block.keys));
        dotWithKeys(block, headDim, kRows, qColumns, scores);
        hideUnreached(tile, block.keys, scores);
        forEachQueryChunk(block.queries, [&](Chunk queries) HWY_ATTR {
            const Vector rescale =
                softmax.absorb(tile, queries, block.keys, tiling.scoreScale(), scores);
            scaleColumns(yColumns, headDim, queries, rescale);
        });
        addOverKeys(block, headDim, vRows, scores, yColumns);
        firstKey = tile.nextKey(block.keys.end());
    }

    forEachQueryChunk({0, tile.queries}, [&](Chunk queries) HWY_ATTR {
        const Vector sum = queries.load(softmax.sums.data());
        scaleColumns(yColumns, headDim, queries,
                     hn::IfThenZeroElse(sum == splat(0), splat(1) / sum));
    });
    writeQueries(tile, yColumns, y, staging);
    for (std::int64_t query = 0; query < tile.queries; ++query) {
        logSumExp.row(tile.firstRow + query)[tile.head] =
            softmax.maxima[query] + std::log(softmax.sums[query]);
    }
}

/// The softmax's gradient, from the forward pass's results in place of its weights.
struct SoftmaxGradient {
    PerQuery logSumExps{};
    PerQuery meanGradients{}; ///< The weighted mean of a query's weight gradients: dy . y.

    SoftmaxGradient(const QueryTile& tile, Result dyRows, Result yRows,
                    const TensorView& logSumExp) {
        for (std::int64_t query = 0; query < tile.queries; ++query) {
            const float* dy = dyRows.row(query);
            const float* y = yRows.row(query);
            const double dot = sumOf(
                tile.headDim, [&](Chunk chunk) HWY_ATTR { return chunk.load(dy) * chunk.load(y); });
            meanGradients[query] = static_cast<float>(dot);
            logSumExps[query] = logSumExp.row(tile.firstRow + query)[tile.head];
        }
    }

    /// Turns products into weights, and the weights' gradients into the products'.
    HWY_INLINE void apply(const QueryTile& tile, Chunk queries, Range keys, float scoreScale,
                          Result scores, Result dscores) const {
        const Vector logSumExp = queries.load(logSumExps.data());
        const Vector meanGradient = queries.load(meanGradients.data());
        for (std::int64_t key = 0; key < keys.count; ++key) {
            const Vector score = queries.load(scores.row(key)) * splat(scoreScale);
            const Vector weight = hn::IfThenZeroElse(hiddenFrom(tile, queries, keys.first + key),
                                                     exponential(score - logSumExp));
            const Vector dscore = weight * (queries.load(dscores.row(key)) - meanGradient);
            queries.store(weight, scores.row(key));
            queries.store(dscore * splat(scoreScale), dscores.row(key));
        }
    }
};

/// Keys of one head, with the fp32 sums that all the query tiles which read them add to.
struct KeyWindow {
    Range keys;
    Result dk;
    Result dv;
};

/// What the stand-ins for dk and dv may each take. The rest is for tiles of dy, q, k, v, y and dq.
constexpr std::int64_t kWindowFloats = 384 * 1024;
static_assert(2 * kWindowFloats + (4 * kTileQueries + 2 * kTileKeys) * kMaxHeadDim <=
              Workspace::kFloats);

/// One window holds all the keys, unless they are 16-bit and many: over 3,072 of 128 features.
std::int64_t keysPerWindow(const AttentionTiling& tiling, DataType storage) {
    if (storage == DataType::Float32) {
        return tiling.keyLength();
    }
    return kWindowFloats / paddedWidth(tiling.headDim()) / kTileKeys * kTileKeys;
}

/// Adds a tile's part to the window's sums. dq is a sum over all keys that must be rounded once
/// too, so the first window's pass goes on past the window and finishes it.
void differentiateTile(const KernelArguments& arguments, const AttentionTiling& tiling,
                       const QueryTile& tile, const KeyWindow& window, ScratchMatrices scratch,
                       Staging staging) {
    const TensorView& dy = arguments.inputs[0];
    const TensorView& q = arguments.inputs[1];
    const TensorView& k = arguments.inputs[2];
    const TensorView& v = arguments.inputs[3];
    const TensorView& y = arguments.inputs[4];
    const TensorView& logSumExp = arguments.inputs[5];
    const TensorView& dq = arguments.outputs[0];
    const std::int64_t headDim = tiling.headDim();
    const bool computesDq = window.keys.first == 0;
    const std::int64_t endKey = computesDq ? tile.keys : std::min(tile.keys, window.keys.end());
    if (!computesDq && tile.nextKey(window.keys.first) >= endKey) {
        return;
    }

    for (const TensorView* byQuery : {&q, &dy, &y, &dq}) {
        prefetch(tile.queriesIn(*byQuery));
    }
    for (const TensorView* byKey : {&k, &v, &arguments.outputs[1], &arguments.outputs[2]}) {
        prefetch(tile.keysIn(*byKey, tile.lastKeys()));
    }
    const Result qRows = scratch.take(kTileQueries, headDim);
    const Result dyRows = scratch.take(kTileQueries, headDim);
    const Result qColumns = scratch.take(headDim, kTileQueries);
    const Result dyColumns = scratch.take(headDim, kTileQueries);
    const Result dqColumns = scratch.take(headDim, kTileQueries);
    const Result scores = scratch.take(kTileKeys, kTileQueries);
    const Result dscores = scratch.take(kTileKeys, kTileQueries);
    copyTile(staging.read(tile.queriesIn(q)).asFactor(), tile.queries, headDim, qRows);
    copyTile(staging.read(tile.queriesIn(dy)).asFactor(), tile.queries, headDim, dyRows);
    copyTile(qRows.asFactor().transposed(), headDim, tile.queries, qColumns);
    copyTile(dyRows.asFactor().transposed(), headDim, tile.queries, dyColumns);
    std::fill_n(dqColumns.data, headDim * dqColumns.stride, 0.0F);

    const SoftmaxGradient softmax(tile, dyRows, staging.read(tile.queriesIn(y)), logSumExp);
    for (std::int64_t firstKey = tile.nextKey(window.keys.first); firstKey < endKey;) {
        const bool isInWindow = firstKey < window.keys.end();
        const ScoreBlock block =
            tile.blockAt(firstKey, isInWindow ? std::min(endKey, window.keys.end()) : endKey);
        Staging keyStaging = staging;
        const Result kRows = keyStaging.read(tile.keysIn(k, block.keys));
        const Result vRows = keyStaging.read(tile.keysIn(v, block.keys));
        dotWithKeys(block, headDim, kRows, qColumns, scores);
        hideUnreached(tile, block.keys, scores);
        dotWithKeys(block, headDim, vRows, dyColumns, dscores);
        forEachQueryChunk(block.queries, [&](Chunk queries) HWY_ATTR {
            softmax.apply(tile, queries, block.keys, tiling.scoreScale(), scores, dscores);
        });
        if (isInWindow) {
            const std::int64_t row = firstKey - window.keys.first;
            addOverQueries(block, headDim, scores, dyRows, window.dv.from(row, 0));
            addOverQueries(block, headDim, dscores, qRows, window.dk.from(row, 0));
        }
        if (computesDq) {
            addOverKeys(block, headDim, kRows, dscores, dqColumns);
        }
        firstKey = tile.nextKey(block.keys.end());
    }
    if (computesDq) {
        writeQueries(tile, dqColumns, dq, staging);
    }
}

/// `tiles` are all those that read one key head of one sequence.
void differentiateKeyHead(const KernelArguments& arguments, const AttentionTiling& tiling,
                          Range tiles, ScratchMatrices scratch, Staging staging) {
    const QueryTile firstTile = tiling.tile(tiles.first);
    const std::int64_t windowSize = keysPerWindow(tiling, arguments.outputs[1].type);
    forEachPiece({0, tiling.keyLength()}, windowSize, [&](Range keys) {
        const TensorView dk = firstTile.keysIn(arguments.outputs[1], keys);
        const TensorView dv = firstTile.keysIn(arguments.outputs[2], keys);
        Staging windowStaging = staging;
        const KeyWindow window{keys, windowStaging.read(dk), windowStaging.read(dv)};
        for (std::int64_t index = tiles.first; index < tiles.end(); ++index) {
            differentiateTile(arguments, tiling, tiling.tile(index), window, scratch,
                              windowStaging);
        }
        Staging::write(window.dk, dk);
        Staging::write(window.dv, dv);
    });
}

void attention(const KernelArguments& arguments, ThreadPool& pool) {
    const AttentionTiling tiling(arguments.attributes, arguments.inputs[0], arguments.inputs[1]);
    pool.parallelFor(tiling.tiles(), 1, [&](Share tiles) {
        const ScratchMatrices scratch(pool.scratch(tiles));
        const Staging staging(pool.workspace(tiles));
        for (std::int64_t index = tiles.begin; index < tiles.end; ++index) {
            attendTile(arguments, tiling, tiling.tile(index), scratch, staging);
        }
    });
}

void attentionGradient(const KernelArguments& arguments, ThreadPool& pool) {
    const AttentionTiling tiling(arguments.attributes, arguments.inputs[1], arguments.inputs[2]);
    // Tiles that share a key head add to the same part of dk and dv, so they share a thread.
    const std::int64_t group = tiling.tilesPerKeyHead();
    pool.parallelFor(tiling.tiles(), group, [&](Share tiles) {
        const ScratchMatrices scratch(pool.scratch(tiles));
        const Staging staging(pool.workspace(tiles));
        for (std::int64_t first = tiles.begin; first < tiles.end; first += group) {
            differentiateKeyHead(arguments, tiling, {first, group}, scratch, staging);
        }
    });
}

} // namespace
} // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

namespace weft::cpu {

WEFT_EXPORT_KERNEL(attention)
WEFT_EXPORT_KERNEL(attentionGradient)

} // namespace weft::cpu
