#pragma once

#include "core/base/check.h"
#include "runtime/cpu/kernels/staging.h"
#include "runtime/cpu/kernels/thread_pool.h"
#include "runtime/cpu/kernels/tile_product.h"

#include <algorithm>
#include <cmath>

namespace weft::cpu {

inline constexpr std::int64_t kTileQueries = kTileColumns;
inline constexpr std::int64_t kTileKeys = 64;
inline constexpr std::int64_t kDiagonalKeys = 32;

/// The scores of some keys with those of a tile's queries that may see any of them.
struct ScoreBlock {
    Range keys;
    Range queries;
};

/// Consecutive queries of one head in one sequence, and the keys that they see.
struct QueryTile {
    std::int64_t head = 0;
    std::int64_t headDim = 0;
    std::int64_t firstRow = 0; ///< In q and the tensors shaped like it.
    std::int64_t firstColumn = 0;
    std::int64_t queries = 0;
    std::int64_t firstKeyRow = 0; ///< In k and the tensors shaped like it.
    std::int64_t firstKeyColumn = 0;
    std::int64_t keys = 0;     ///< How many the last query sees.
    std::int64_t diagonal = 0; ///< Query i sees the keys up to diagonal + i.
    Sparsity sparsity;         ///< To which `diagonal` is the first query's position.

    /// The first key from `key` on that the mask does not hide from all of the tile.
    std::int64_t nextKey(std::int64_t key) const {
        return sparsity.nextKey(key, diagonal, diagonal + queries - 1);
    }

    /// Keys from `firstKey` on, up to `endKey` at most. Blocks are smaller along the diagonal, so
    /// that less of the work is masked.
    ScoreBlock blockAt(std::int64_t firstKey, std::int64_t endKey) const {
        const bool isSeenByAll = firstKey + kTileKeys <= diagonal + 1;
        const std::int64_t blind = std::max<std::int64_t>(firstKey - diagonal, 0);
        const std::int64_t firstQuery = blind - blind % kPaddingFloats;
        return {.keys = {firstKey,
                         std::min(isSeenByAll ? kTileKeys : kDiagonalKeys, endKey - firstKey)},
                .queries = {firstQuery, queries - firstQuery}};
    }

    /// The keys that the tile before it did not see, where the mask is causal.
    Range lastKeys() const {
        return {std::max<std::int64_t>(keys - queries, 0), std::min(keys, queries)};
    }

    TensorView queriesIn(const TensorView& view) const {
        return blockOf(view, {firstRow, queries}, {firstColumn, headDim});
    }
    TensorView keysIn(const TensorView& view, Range range) const {
        return blockOf(view, {firstKeyRow + range.first, range.count}, {firstKeyColumn, headDim});
    }
};

/// Numbers the query tiles by sequence, then head, then position, so that those which read the
/// same keys are consecutive.
class AttentionTiling {
public:
    AttentionTiling(const Attributes& attributes, const TensorView& q, const TensorView& k)
        : m_shape(std::get<AttentionAttributes>(attributes)),
          m_sequences(q.rows / m_shape.queryLength),
          m_heads(q.columns / m_shape.headDim),
          m_keyHeads(k.columns / m_shape.headDim),
          m_tilesPerHead(divideRoundingUp(m_shape.queryLength, kTileQueries)) {
        WEFT_CHECK(m_shape.headDim <= kMaxHeadDim);
        WEFT_CHECK(m_heads % m_keyHeads == 0);
        WEFT_CHECK(k.rows == m_sequences * m_shape.keyLength);
    }

    std::int64_t headDim() const { return m_shape.headDim; }
    std::int64_t keyLength() const { return m_shape.keyLength; }
    float scoreScale() const { return 1 / std::sqrt(static_cast<float>(m_shape.headDim)); }
    std::int64_t tiles() const { return m_sequences * m_heads * m_tilesPerHead; }
    std::int64_t tilesPerKeyHead() const { return m_heads / m_keyHeads * m_tilesPerHead; }

    QueryTile tile(std::int64_t index) const {
        const std::int64_t firstQuery = index % m_tilesPerHead * kTileQueries;
        const std::int64_t head = index / m_tilesPerHead % m_heads;
        const std::int64_t sequence = index / m_tilesPerHead / m_heads;
        const std::int64_t queries = std::min(kTileQueries, m_shape.queryLength - firstQuery);
        const std::int64_t diagonal =
            m_shape.mask != AttentionMask::None
                ? m_shape.firstQueryPosition + firstQuery - m_shape.firstKeyPosition
                : m_shape.keyLength;
        return {.head = head,
                .headDim = m_shape.headDim,
                .firstRow = sequence * m_shape.queryLength + firstQuery,
                .firstColumn = head * m_shape.headDim,
                .queries = queries,
                .firstKeyRow = sequence * m_shape.keyLength,
                .firstKeyColumn = head / (m_heads / m_keyHeads) * m_shape.headDim,
                .keys = std::clamp<std::int64_t>(diagonal + queries, 0, m_shape.keyLength),
                .diagonal = diagonal,
                .sparsity = m_shape.sparsity()};
    }

private:
    AttentionAttributes m_shape;
    std::int64_t m_sequences;
    std::int64_t m_heads;
    std::int64_t m_keyHeads;
    std::int64_t m_tilesPerHead;
};

} // namespace weft::cpu
