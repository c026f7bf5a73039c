#include "runtime/cpu/kernels/attention_tiling.h"
#include "runtime/cpu/kernels/ops.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/cpu/kernels/attention.cpp"
#include <hwy/foreach_target.h>

#include "runtime/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

// Tiles are held transposed, with a column for each query. The softmax then runs down the columns
// and needs no sums across lanes, and k and v are read in place whatever the head dimension.
// Lanes past a tile's last query hold leftovers, and never mix with the others.

using PerQuery = std::array<float, kTileQueries>;

/// Calls `body(Chunk)` on the whole vectors that hold the tile's queries.
template <class Body>
HWY_INLINE HWY_FLATTEN void forEachQueryChunk(const QueryTile& tile, const Body& body) {
    for (std::int64_t query = 0; query < tile.queries; query += kLanes) {
        body(Chunk{query});
    }
}

/// Which of a chunk's queries may not see `key`.
HWY_INLINE hn::Mask<Floats> hiddenFrom(const QueryTile& tile, Chunk queries, std::int64_t key) {
    const std::int64_t hidden = key - tile.diagonal - queries.offset;
    return hn::FirstN(kFloats, std::clamp<std::int64_t>(hidden, 0, kLanes));
}

HWY_INLINE void scaleColumns(Result matrix, std::int64_t rows, Chunk columns, Vector factors) {
    for (std::int64_t row = 0; row < rows; ++row) {
        columns.store(columns.load(matrix.row(row)) * factors, matrix.row(row));
    }
}

/// result[keys,queries] = source[keys,d] transposed[d,queries]
void dotWithKeys(const QueryTile& tile, std::int64_t keys, std::int64_t headDim, Result source,
                 Result transposed, Result result) {
    multiplyTiles({.rows = keys,
                   .columns = tile.queries,
                   .depth = headDim,
                   .left = source.asFactor(),
                   .right = transposed.asFactor(),
                   .result = result});
}

/// result[d,queries] += source[keys,d]' weights[keys,queries]
void addOverKeys(const QueryTile& tile, std::int64_t keys, std::int64_t headDim, Result source,
                 Result weights, Result result) {
    multiplyTiles({.rows = headDim,
                   .columns = tile.queries,
                   .depth = keys,
                   .left = source.asFactor().transposed(),
                   .right = weights.asFactor(),
                   .result = result,
                   .accumulate = true});
}

/// result[keys,d] += weights[keys,queries] source[queries,d]
void addOverQueries(const QueryTile& tile, std::int64_t keys, std::int64_t headDim, Result weights,
                    Result source, Result result) {
    multiplyTiles({.rows = keys,
                   .columns = headDim,
                   .depth = tile.queries,
                   .left = weights.asFactor(),
                   .right = source.asFactor(),
                   .result = result,
                   .accumulate = true});
}

/// The softmax of each query's scores, built up one tile of keys at a time.
struct OnlineSoftmax {
    PerQuery maxima;
    PerQuery sums{};

    OnlineSoftmax() { maxima.fill(kLowest); }

    /// Turns products into weights relative to the new maximum. Returns the factor that brings
    /// earlier weights to the same footing.
    HWY_INLINE Vector absorb(const QueryTile& tile, Chunk queries, std::int64_t firstKey,
                             std::int64_t keys, float scoreScale, Result scores) {
        const Vector oldMaximum = queries.load(maxima.data());
        Vector maximum = oldMaximum;
        for (std::int64_t key = 0; key < keys; ++key) {
            const Vector score =
                hn::IfThenElse(hiddenFrom(tile, queries, firstKey + key), splat(-kInfinity),
                               queries.load(scores.row(key)) * splat(scoreScale));
            queries.store(score, scores.row(key));
            maximum = hn::Max(maximum, score);
        }
        Vector sum = splat(0);
        for (std::int64_t key = 0; key < keys; ++key) {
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
                const QueryTile& tile, ScratchMatrices scratch) {
    const TensorView& q = arguments.inputs[0];
    const TensorView& k = arguments.inputs[1];
    const TensorView& v = arguments.inputs[2];
    const TensorView& y = arguments.outputs[0];
    const TensorView& logSumExp = arguments.outputs[1];
    const std::int64_t headDim = tiling.headDim();

    const Result qColumns = scratch.take(headDim, kTileQueries);
    const Result yColumns = scratch.take(headDim, kTileQueries);
    const Result scores = scratch.take(kTileKeys, kTileQueries);
    copyTile(tile.queriesIn(q).asFactor().transposed(), headDim, tile.queries, qColumns);
    std::fill_n(yColumns.data, headDim * yColumns.stride, 0.0F);

    OnlineSoftmax softmax;
    for (std::int64_t firstKey = 0; firstKey < tile.keys; firstKey += kTileKeys) {
        const std::int64_t keys = std::min(kTileKeys, tile.keys - firstKey);
        dotWithKeys(tile, keys, headDim, tile.keysIn(k, firstKey), qColumns, scores);
        forEachQueryChunk(tile, [&](Chunk queries) HWY_ATTR {
            const Vector rescale =
                softmax.absorb(tile, queries, firstKey, keys, tiling.scoreScale(), scores);
            scaleColumns(yColumns, headDim, queries, rescale);
        });
        addOverKeys(tile, keys, headDim, tile.keysIn(v, firstKey), scores, yColumns);
    }

    forEachQueryChunk(tile, [&](Chunk queries) HWY_ATTR {
        const Vector sum = queries.load(softmax.sums.data());
        scaleColumns(yColumns, headDim, queries,
                     hn::IfThenZeroElse(sum == splat(0), splat(1) / sum));
    });
    copyTile(yColumns.asFactor().transposed(), tile.queries, headDim, tile.queriesIn(y));
    for (std::int64_t query = 0; query < tile.queries; ++query) {
        logSumExp.row(tile.firstRow + query)[tile.head] =
            softmax.maxima[query] + std::log(softmax.sums[query]);
    }
}

/// The softmax's gradient, from the forward pass's results in place of its weights.
struct SoftmaxGradient {
    PerQuery logSumExps{};
    PerQuery meanGradients{}; ///< The weighted mean of a query's weight gradients: dy . y.

    SoftmaxGradient(const KernelArguments& arguments, const QueryTile& tile, std::int64_t headDim) {
        for (std::int64_t query = 0; query < tile.queries; ++query) {
            const float* dy = tile.queriesIn(arguments.inputs[0]).row(query);
            const float* y = tile.queriesIn(arguments.inputs[4]).row(query);
            const double dot = sumOf(
                headDim, [&](Chunk chunk) HWY_ATTR { return chunk.load(dy) * chunk.load(y); });
            meanGradients[query] = static_cast<float>(dot);
            logSumExps[query] = arguments.inputs[5].row(tile.firstRow + query)[tile.head];
        }
    }

    /// Turns products into weights, and the weights' gradients into the products'.
    HWY_INLINE void apply(const QueryTile& tile, Chunk queries, std::int64_t firstKey,
                          std::int64_t keys, float scoreScale, Result scores,
                          Result dscores) const {
        const Vector logSumExp = queries.load(logSumExps.data());
        const Vector meanGradient = queries.load(meanGradients.data());
        for (std::int64_t key = 0; key < keys; ++key) {
            const Vector score = queries.load(scores.row(key)) * splat(scoreScale);
            const Vector weight = hn::IfThenZeroElse(hiddenFrom(tile, queries, firstKey + key),
                                                     exponential(score - logSumExp));
            const Vector dscore = weight * (queries.load(dscores.row(key)) - meanGradient);
            queries.store(weight, scores.row(key));
            queries.store(dscore * splat(scoreScale), dscores.row(key));
        }
    }
};

void differentiateTile(const KernelArguments& arguments, const AttentionTiling& tiling,
                       const QueryTile& tile, ScratchMatrices scratch) {
    const TensorView& dy = arguments.inputs[0];
    const TensorView& q = arguments.inputs[1];
    const TensorView& k = arguments.inputs[2];
    const TensorView& v = arguments.inputs[3];
    const TensorView& dq = arguments.outputs[0];
    const TensorView& dk = arguments.outputs[1];
    const TensorView& dv = arguments.outputs[2];
    const std::int64_t headDim = tiling.headDim();

    const Result qRows = scratch.take(kTileQueries, headDim);
    const Result dyRows = scratch.take(kTileQueries, headDim);
    const Result qColumns = scratch.take(headDim, kTileQueries);
    const Result dyColumns = scratch.take(headDim, kTileQueries);
    const Result dqColumns = scratch.take(headDim, kTileQueries);
    const Result scores = scratch.take(kTileKeys, kTileQueries);
    const Result dscores = scratch.take(kTileKeys, kTileQueries);
    copyTile(tile.queriesIn(q).asFactor(), tile.queries, headDim, qRows);
    copyTile(tile.queriesIn(dy).asFactor(), tile.queries, headDim, dyRows);
    copyTile(qRows.asFactor().transposed(), headDim, tile.queries, qColumns);
    copyTile(dyRows.asFactor().transposed(), headDim, tile.queries, dyColumns);
    std::fill_n(dqColumns.data, headDim * dqColumns.stride, 0.0F);

    const SoftmaxGradient softmax(arguments, tile, headDim);
    for (std::int64_t firstKey = 0; firstKey < tile.keys; firstKey += kTileKeys) {
        const std::int64_t keys = std::min(kTileKeys, tile.keys - firstKey);
        dotWithKeys(tile, keys, headDim, tile.keysIn(k, firstKey), qColumns, scores);
        dotWithKeys(tile, keys, headDim, tile.keysIn(v, firstKey), dyColumns, dscores);
        forEachQueryChunk(tile, [&](Chunk queries) HWY_ATTR {
            softmax.apply(tile, queries, firstKey, keys, tiling.scoreScale(), scores, dscores);
        });
        addOverQueries(tile, keys, headDim, scores, dyRows, tile.keysIn(dv, firstKey));
        addOverQueries(tile, keys, headDim, dscores, qRows, tile.keysIn(dk, firstKey));
        addOverKeys(tile, keys, headDim, tile.keysIn(k, firstKey), dscores, dqColumns);
    }
    copyTile(dqColumns.asFactor().transposed(), tile.queries, headDim, tile.queriesIn(dq));
}

void attention(const KernelArguments& arguments, ThreadPool& pool) {
    const AttentionTiling tiling(arguments.attributes, arguments.inputs[0], arguments.inputs[1]);
    pool.parallelFor(tiling.tiles(), 1, [&](Share tiles) {
        for (std::int64_t index = tiles.begin; index < tiles.end; ++index) {
            attendTile(arguments, tiling, tiling.tile(index), ScratchMatrices(pool.scratch(tiles)));
        }
    });
}

void attentionGradient(const KernelArguments& arguments, ThreadPool& pool) {
    const AttentionTiling tiling(arguments.attributes, arguments.inputs[1], arguments.inputs[2]);
    // Tiles that share a key head add to the same part of dk and dv, so they share a thread.
    pool.parallelFor(tiling.tiles(), tiling.tilesPerKeyHead(), [&](Share tiles) {
        for (std::int64_t index = tiles.begin; index < tiles.end; ++index) {
            differentiateTile(arguments, tiling, tiling.tile(index),
                              ScratchMatrices(pool.scratch(tiles)));
        }
    });
}

} // namespace
} // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

WEFT_EXPORT_KERNEL(attention)
WEFT_EXPORT_KERNEL(attentionGradient)

} // namespace weft::cpu
#endif
