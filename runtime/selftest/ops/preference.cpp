#include "runtime/selftest/ops.h"
#include "runtime/token_draw.h"

#include <algorithm>

namespace weft::selftest {
namespace {

double normaliserIn(const Matrix& statistics, Index token) {
    return logSumExp(statistics.rows, [&](Index shard) { return statistics(shard, 2 * token); });
}

void addLossAndTallies(const OpCase& op, Matrices& out, double loss,
                       const std::array<double, kTallies>& tallies) {
    out[0](0, 0) += op.step.tokenWeight * loss;
    for (Index index = 0; index < kTallies; ++index) {
        out[1](0, index) += op.step.tokenWeight * tallies[index];
    }
}

void pairLossOrGradient(const OpCase& op, Matrices& out) {
    const Matrices& in = op.inputs;
    const Index length = std::get<TokenAttributes>(op.attributes).sequenceLength;
    const auto scoreFrom = [&](Index first) {
        return sum(length, [&](Index at) {
            return in[1](first + at, 0) * (in[0](first + at, 0) - in[2](first + at, 0));
        });
    };
    for (Index first = 0; first < in[0].rows; first += 2 * length) {
        const double chosen = scoreFrom(first);
        const double rejected = scoreFrom(first + length);
        const double preference = 1 / (1 + std::exp(rejected - chosen));
        if (op.kind == OpKind::PairLossGradient) {
            for (Index at = 0; at < 2 * length; ++at) {
                out[0](first + at, 0) = op.step.tokenWeight * op.step.lossScale * (1 - preference) *
                                        (at < length ? -1 : 1) * in[1](first + at, 0);
            }
        } else if (sum(2 * length, [&](Index at) { return std::abs(in[1](first + at, 0)); }) != 0) {
            addLossAndTallies(op, out, -std::log(preference),
                              {chosen, rejected, chosen > rejected ? 1.0 : 0.0});
        }
    }
}

void policyLossOrGradient(const OpCase& op, Matrices& out) {
    const Matrices& in = op.inputs;
    const auto [clip, klPenalty] = std::get<PolicyAttributes>(op.attributes);
    for (Index token = 0; token < in[0].rows; ++token) {
        const double ratio = std::exp(in[0](token, 0) - in[1](token, 0));
        const double plain = ratio * in[3](token, 0);
        const double gain =
            std::min(plain, std::clamp(ratio, 1 - clip, 1 + clip) * in[3](token, 0));
        const bool isClipped = gain < plain;
        const double gap = in[2](token, 0) - in[0](token, 0);
        const double divergence = std::exp(gap) - gap - 1;
        if (op.kind == OpKind::PolicyLossGradient) {
            out[0](token, 0) = op.step.tokenWeight * op.step.lossScale *
                               (klPenalty * (1 - std::exp(gap)) - (isClipped ? 0 : plain));
        } else {
            addLossAndTallies(op, out, klPenalty * divergence - gain,
                              {divergence, isClipped ? 1.0 : 0.0, -in[0](token, 0)});
        }
    }
}

Matrix rowsFrom(const Matrix& matrix, Index first, Index count) {
    Matrix rows(count, matrix.columns, matrix.type);
    assign(rows, [&](Index row, Index column) { return matrix(first + row, column); });
    return rows;
}

struct CacheSizes {
    Index sequences = 1;
    Index heads = 1;
    Index keyHeads = 1;
    AttentionAttributes shape;
};

constexpr CacheSizes kCacheSizes[] = {
    {1, 1, 1, {3, 1, 1}},
    {3, 4, 2, {8, 1, 21}},
    {1, 1, 1, {kMaxHeadDim, 1, 3}},
    {2, 1, 1, {40, 1, 50, 0, 0, AttentionMask::Window, 7}},
    {2, 2, 1, {4, 1, 70, 0, 0, AttentionMask::Logarithmic, 6}},
};

class PreferenceCases : public CaseList {
public:
    using CaseList::CaseList;
    using enum OpKind;

    /// Of several shards, the last is all padding.
    void logProbabilities(Index shards, Index tokens) {
        Matrix statistics = randomFp32(shards, 2 * tokens, 90, 100);
        for (Index token = 0; shards > 1 && token < tokens; ++token) {
            statistics(shards - 1, 2 * token) = -kInfinity;
        }
        add({LogProbabilities, {statistics}, {Matrix(tokens, 1)}});
        addGradient({LogProbabilitiesGradient,
                     {randomFp32(tokens, 1), statistics},
                     {unwritten(statistics)}},
                    {0});
    }

    /// Of several pairs, the last has no weights.
    void pairLoss(Index pairs, Index length, bool isFp32) {
        const Index tokens = 2 * pairs * length;
        Matrix weights = randomFp32(tokens, 1, 0, 2);
        std::fill_n(weights.values.rbegin(), pairs > 1 ? 2 * length : 0, 0);
        const Matrices inputs{isFp32 ? randomFp32(tokens, 1) : random(tokens, 1), weights,
                              randomFp32(tokens, 1)};
        addLoss(PairLoss, PairLossGradient, inputs, TokenAttributes{length});
    }

    /// The ratios lie on both sides of both limits.
    void policyLoss(Index tokens) {
        const auto draw = [&] { return randomFp32(tokens, 1, -1.5, -0.5); };
        addLoss(PolicyLoss, PolicyLossGradient, {draw(), draw(), draw(), randomFp32(tokens, 1)},
                PolicyAttributes{.clip = 0.2, .klPenalty = 0.3});
    }

    void drawTokens(Index rows, Index firstColumn, Index columns, Index vocabulary) {
        add({DrawTokens,
             {placedAt(random(rows, columns, -4, 4), 0, firstColumn), ids(rows, 1 << 30)},
             {Matrix(1, kDrawColumns * rows)},
             VocabularyAttributes{vocabulary}});
    }

    void cacheRows(const CacheSizes& sizes) {
        const Matrix keys = randomCache(sizes);
        add({CacheRows, {random(sizes.sequences, keys.columns), latestRows(sizes)}, {keys}});
    }

    void cachedAttention(const CacheSizes& sizes) {
        const Matrix queries = random(sizes.sequences, sizes.heads * sizes.shape.headDim);
        add({CachedAttention,
             {queries, randomCache(sizes), randomCache(sizes), latestRows(sizes)},
             {unwritten(queries), Matrix(sizes.sequences, sizes.heads)},
             sizes.shape});
    }

private:
    Matrix randomCache(const CacheSizes& sizes) {
        return random(sizes.sequences * sizes.shape.keyLength,
                      sizes.keyHeads * sizes.shape.headDim);
    }

    /// The first sequence fills its cache.
    Matrix latestRows(const CacheSizes& sizes) {
        const Index length = sizes.shape.keyLength;
        Matrix rows = ids(sizes.sequences, length);
        rows(0, 0) = static_cast<double>(length - 1);
        for (Index sequence = 0; sequence < sizes.sequences; ++sequence) {
            rows(sequence, 0) += static_cast<double>(sequence * length);
        }
        return rows;
    }

    void addLoss(OpKind loss, OpKind gradient, const Matrices& inputs,
                 const Attributes& attributes) {
        const StepValues step{.tokenWeight = 0.75, .lossScale = 6};
        Matrix tallies(1, kTallies, DataType::Float64);
        tallies.values = {1, 2, 4};
        add({loss, inputs, {scalar(3), tallies}, attributes, step});
        addGradient({gradient, inputs, {unwritten(inputs[0])}, attributes, step}, {0});
    }
};

} // namespace

void reference::logProbabilities(const OpCase& op, Matrices& out) {
    const Matrices& in = op.inputs;
    assign(out[0], [&](Index token, Index) {
        return sum(in[0].rows, [&](Index shard) { return in[0](shard, 2 * token + 1); }) -
               normaliserIn(in[0], token);
    });
}

void reference::logProbabilitiesGradient(const OpCase& op, Matrices& out) {
    const Matrices& in = op.inputs;
    assign(out[0], [&](Index shard, Index column) {
        const double mass = std::exp(in[1](shard, column) - normaliserIn(in[1], column / 2));
        return in[0](column / 2, 0) * (column % 2 == 1 ? 1 : -mass);
    });
}

void reference::pairLoss(const OpCase& op, Matrices& out) {
    pairLossOrGradient(op, out);
}

void reference::pairLossGradient(const OpCase& op, Matrices& out) {
    pairLossOrGradient(op, out);
}

void reference::policyLoss(const OpCase& op, Matrices& out) {
    policyLossOrGradient(op, out);
}

void reference::policyLossGradient(const OpCase& op, Matrices& out) {
    policyLossOrGradient(op, out);
}

void reference::drawTokens(const OpCase& op, Matrices& out) {
    Matrix& draws = out[0];
    const Matrix& logits = op.inputs[0];
    const Index vocabulary = std::get<VocabularyAttributes>(op.attributes).size;
    const Index columns = std::clamp<Index>(vocabulary - logits.firstColumn, 0, logits.columns);
    for (Index row = 0; row < logits.rows; ++row) {
        std::array<double, kDrawColumns> best{-kInfinity};
        for (Index column = 0; column < columns; ++column) {
            const Index id = logits.firstColumn + column;
            const double u = uniformOfDraw(static_cast<std::int32_t>(op.inputs[1](row, 0)), id);
            if (const double score = logits(row, column) - std::log(-std::log1p(-u));
                score > best[0]) {
                best = {score, static_cast<double>(id), logits(row, column)};
            }
        }
        best.back() = logSumExp(columns, [&](Index column) { return logits(row, column); });
        std::ranges::copy(best, &draws(0, kDrawColumns * row));
    }
}

void reference::cacheRows(const OpCase& op, Matrices& out) {
    const Matrices& in = op.inputs;
    forEachIndex(in[0], [&](Index token, Index column) {
        out[0](static_cast<Index>(in[1](token, 0)), column) = in[0](token, column);
    });
}

void reference::cachedAttention(const OpCase& op, Matrices& out) {
    const Matrices& in = op.inputs;
    for (Index sequence = 0; sequence < in[0].rows; ++sequence) {
        AttentionAttributes shape = std::get<AttentionAttributes>(op.attributes);
        const Index first = sequence * shape.keyLength;
        shape.firstQueryPosition = static_cast<Index>(in[3](sequence, 0)) - first;
        const Matrices own =
            runReference({OpKind::Attention,
                          {rowsFrom(in[0], sequence, 1), rowsFrom(in[1], first, shape.keyLength),
                           rowsFrom(in[2], first, shape.keyLength)},
                          {rowsFrom(out[0], sequence, 1), rowsFrom(out[1], sequence, 1)},
                          shape});
        std::ranges::copy(own[0].values, &out[0](sequence, 0));
        std::ranges::copy(own[1].values, &out[1](sequence, 0));
    }
}

std::vector<OpCase> cases::logProbabilities(DataType storage) {
    PreferenceCases list(storage);
    list.logProbabilities(1, 1);
    list.logProbabilities(3, 270);
    return list.take();
}

std::vector<OpCase> cases::pairLoss(DataType storage) {
    PreferenceCases list(storage);
    list.pairLoss(1, 1, false);
    list.pairLoss(11, 5, false);
    list.pairLoss(3, 70, true);
    return list.take();
}

std::vector<OpCase> cases::policyLoss(DataType storage) {
    PreferenceCases list(storage);
    list.policyLoss(1);
    list.policyLoss(300);
    return list.take();
}

std::vector<OpCase> cases::drawTokens(DataType storage) {
    PreferenceCases list(storage);
    list.drawTokens(1, 0, 1, 1);
    list.drawTokens(9, 19, 19, 30);
    list.drawTokens(2, 40, 20, 30);
    list.drawTokens(4, 0, 600, 593);
    return list.take();
}

std::vector<OpCase> cases::cacheRows(DataType storage) {
    PreferenceCases list(storage);
    for (const CacheSizes& sizes : kCacheSizes) {
        list.cacheRows(sizes);
    }
    return list.take();
}

std::vector<OpCase> cases::cachedAttention(DataType storage) {
    PreferenceCases list(storage);
    for (const CacheSizes& sizes : kCacheSizes) {
        list.cachedAttention(sizes);
    }
    return list.take();
}

} // namespace weft::selftest
