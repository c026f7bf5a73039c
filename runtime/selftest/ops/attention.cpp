#include "runtime/selftest/ops.h"

#include <algorithm>
#include <bit>

namespace weft::selftest {
namespace {

void turnHeads(const OpCase& op, Matrices& out) {
    const Matrix& x = op.inputs[0];
    const Matrix& table = op.inputs[1];
    const Index headDim = std::get<HeadAttributes>(op.attributes).headDim;
    const double direction = op.kind == OpKind::Rotary ? 1 : -1;
    const Index half = table.columns / 2;
    assign(out[0], [&](Index t, Index h) {
        const Index j = h % headDim;
        if (j >= table.columns) {
            return x(t, h);
        }
        const double cosine = table(t % table.rows, j % half);
        const double sine = table(t % table.rows, half + j % half) * direction;
        const double partner = j < half ? -x(t, h + half) : x(t, h - half);
        return x(t, h) * cosine + partner * sine;
    });
}

/// Stated pair by pair, and not as the kernels walk it.
bool sees(const AttentionAttributes& shape, Index query, Index key) {
    if (shape.mask == AttentionMask::None || key > query) {
        return shape.mask == AttentionMask::None;
    }
    if (shape.mask == AttentionMask::Logarithmic) {
        const auto hop = static_cast<std::uint64_t>(query / shape.reach - key / shape.reach);
        return std::popcount(hop) <= 1;
    }
    return shape.mask == AttentionMask::Causal || query - key < shape.reach;
}

/// One head of one query, with its scores against the keys that it sees.
struct Query {
    Query(const AttentionAttributes& shape, const Matrix& q, const Matrix& k, Index row, Index head)
        : column(head * shape.headDim), keyColumn(head / (q.columns / k.columns) * shape.headDim) {
        const Index firstKeyRow = row / shape.queryLength * shape.keyLength;
        const Index position = shape.firstQueryPosition + row % shape.queryLength;
        for (Index key = 0; key < shape.keyLength; ++key) {
            if (sees(shape, position, shape.firstKeyPosition + key)) {
                keyRows.push_back(firstKeyRow + key);
                const double product = sum(shape.headDim, [&](Index i) {
                    return q(row, column + i) * k(firstKeyRow + key, keyColumn + i);
                });
                scores.push_back(product / std::sqrt(shape.headDim));
            }
        }
    }

    Index column;
    Index keyColumn;
    std::vector<Index> keyRows;
    std::vector<double> scores;
};

class AttentionCases : public CaseList {
public:
    using CaseList::CaseList;
    using enum OpKind;

    void rotary(Index length, Index heads, Index headDim, Index rotated) {
        const Matrix x = random(2 * length, heads * headDim);
        OpCase op{.kind = Rotary,
                  .inputs = {x, randomFp32(length, rotated)},
                  .outputs = {unwritten(x)},
                  .attributes = HeadAttributes{headDim},
                  .allowedAliases = {{0, 0}}};
        add(op);
        op.kind = RotaryGradient;
        op.inputs[0] = randomLike(x);
        addGradient(op, {0});
    }

    /// `range` bounds q and k. An error in a score is a relative error in its weight, and the
    /// largest scores are about range squared.
    void attention(Index sequences, Index heads, Index keyHeads, const AttentionAttributes& shape,
                   double range = 1) {
        const Matrix q =
            random(sequences * shape.queryLength, heads * shape.headDim, -range, range);
        const Matrix k =
            random(sequences * shape.keyLength, keyHeads * shape.headDim, -range, range);
        const Matrix v = randomLike(k);
        const Matrix dk = randomLike(k);
        const Matrix dv = randomLike(k);
        const auto results = storedResultsOf(add({.kind = Attention,
                                                  .inputs = {q, k, v},
                                                  .outputs = {unwritten(q), Matrix(q.rows, heads)},
                                                  .attributes = shape,
                                                  .conditioning = range * range}));
        addGradient({.kind = AttentionGradient,
                     .inputs = {randomLike(q), q, k, v, results[0], results[1], dk, dv},
                     .outputs = {unwritten(q), dk, dv},
                     .attributes = shape,
                     .requiredAliases = {{1, 6}, {2, 7}}},
                    {0, 1, 2});
    }

    void mergeAttention(Index tokens, Index heads, Index headDim, double range = 3) {
        const Matrix y = random(tokens, heads * headDim);
        const Matrix logSumExp = randomFp32(tokens, heads, -range, range);
        add({.kind = MergeAttention,
             .inputs = {y, logSumExp, randomLike(y), randomFp32(tokens, heads, -range, range)},
             .outputs = {y, logSumExp},
             .attributes = HeadAttributes{headDim},
             .requiredAliases = {{0, 0}, {1, 1}}});
    }
};

} // namespace

void reference::rotary(const OpCase& op, Matrices& out) {
    turnHeads(op, out);
}

void reference::rotaryGradient(const OpCase& op, Matrices& out) {
    turnHeads(op, out);
}

void reference::attention(const OpCase& op, Matrices& out) {
    const Matrices& in = op.inputs;
    const auto& shape = std::get<AttentionAttributes>(op.attributes);
    forEachIndex(out[1], [&](Index t, Index head) {
        const Query query(shape, in[0], in[1], t, head);
        const Index keys = std::ssize(query.scores);
        const double total = logSumExp(keys, [&](Index key) { return query.scores[key]; });
        out[1](t, head) = total;
        for (Index i = 0; i < shape.headDim; ++i) {
            out[0](t, query.column + i) = sum(keys, [&](Index key) {
                const double weight = std::exp(query.scores[key] - total);
                return weight * in[2](query.keyRows[key], query.keyColumn + i);
            });
        }
    });
}

void reference::attentionGradient(const OpCase& op, Matrices& out) {
    const Matrices& in = op.inputs;
    const auto& shape = std::get<AttentionAttributes>(op.attributes);
    const Matrix& dy = in[0];
    const Matrix& q = in[1];
    const Matrix& k = in[2];
    const Matrix& v = in[3];
    const Matrix& y = in[4];
    std::ranges::fill(out[0].values, 0);
    forEachIndex(in[5], [&](Index t, Index head) {
        const Query query(shape, q, k, t, head);
        for (Index key = 0; key < std::ssize(query.scores); ++key) {
            const Index row = query.keyRows[key];
            const double weight = std::exp(query.scores[key] - in[5](t, head));
            const double pull = sum(shape.headDim, [&](Index i) {
                return dy(t, query.column + i) *
                       (v(row, query.keyColumn + i) - y(t, query.column + i));
            });
            const double dproduct = weight * pull / std::sqrt(shape.headDim);
            for (Index i = 0; i < shape.headDim; ++i) {
                out[0](t, query.column + i) += dproduct * k(row, query.keyColumn + i);
                out[1](row, query.keyColumn + i) += dproduct * q(t, query.column + i);
                out[2](row, query.keyColumn + i) += weight * dy(t, query.column + i);
            }
        }
    });
}

void reference::mergeAttention(const OpCase& op, Matrices& out) {
    const Matrices& in = op.inputs;
    const Index headDim = std::get<HeadAttributes>(op.attributes).headDim;
    assign(out[1], [&](Index t, Index head) {
        return std::log(std::exp(in[1](t, head)) + std::exp(in[3](t, head)));
    });
    assign(out[0], [&](Index t, Index h) {
        const Index head = h / headDim;
        return in[0](t, h) * std::exp(in[1](t, head) - out[1](t, head)) +
               in[2](t, h) * std::exp(in[3](t, head) - out[1](t, head));
    });
}

std::vector<OpCase> cases::rotary(DataType storage) {
    AttentionCases list(storage);
    list.rotary(1, 1, 2, 2);
    list.rotary(5, 3, 32, 32);
    list.rotary(131, 5, 42, 42);
    // Part of each head: in whole vectors, then with only the head or only the table in them.
    list.rotary(5, 3, 64, 16);
    list.rotary(5, 3, 80, 20);
    list.rotary(5, 2, 20, 16);
    list.rotary(131, 9, 21, 2);
    return list.take();
}

std::vector<OpCase> cases::attention(DataType storage) {
    AttentionCases list(storage);
    list.attention(1, 1, 1, {.headDim = 1, .queryLength = 1, .keyLength = 1});
    list.attention(2, 4, 2, {.headDim = 5, .queryLength = 7, .keyLength = 7});
    list.attention(2, 4, 2, {.headDim = 8, .queryLength = 24, .keyLength = 24});
    list.attention(1, 2, 2, {.headDim = 64, .queryLength = 136, .keyLength = 136});
    list.attention(1, 2, 1, {.headDim = 128, .queryLength = 70, .keyLength = 70});
    list.attention(1, 3, 3, {.headDim = 32, .queryLength = 65, .keyLength = 65});
    list.attention(1, 2, 1, {.headDim = 17, .queryLength = 131, .keyLength = 131});
    list.attention(1, 1, 1, {.headDim = kMaxHeadDim, .queryLength = 9, .keyLength = 9});
    list.attention(1, 1, 1, {.headDim = 8, .queryLength = 140, .keyLength = 140}, 10);
    list.attention(3, 1, 1,
                   {.headDim = 3, .queryLength = 19, .keyLength = 70, .mask = AttentionMask::None});
    // More keys than the workspace holds 16-bit gradients for.
    list.attention(
        1, 2, 1,
        {.headDim = kMaxHeadDim, .queryLength = 2, .keyLength = 771, .firstQueryPosition = 768});
    // Keys that overlap the queries, then start after some of them, then after all of them.
    for (const Index firstKey : {0, 105, 200}) {
        list.attention(2, 2, 1,
                       {.headDim = 4,
                        .queryLength = 70,
                        .keyLength = 129,
                        .firstQueryPosition = 100,
                        .firstKeyPosition = firstKey});
    }
    for (const AttentionMask mask : {AttentionMask::Window, AttentionMask::Logarithmic}) {
        // Heads of 8 are cuDNN's too, and of 20 have the GPU's large tiles.
        for (const auto& [headDim, length, reach] :
             {std::tuple{3, 21, 1}, {8, 72, 7}, {4, 200, 32}, {20, 270, 64}}) {
            list.attention(1, 2, 1, {headDim, length, length, 0, 0, mask, reach});
        }
        list.attention(2, 1, 1, {4, 70, 229, 159, 0, mask, 24});
        list.attention(1, 1, 1, {kMaxHeadDim, 2, 801, 799, 0, mask, 50});
    }
    return list.take();
}

std::vector<OpCase> cases::mergeAttention(DataType storage) {
    AttentionCases list(storage);
    list.mergeAttention(1, 1, 1);
    list.mergeAttention(7, 3, 5, 200);
    list.mergeAttention(5, 4, 64);
    list.mergeAttention(3, 2, kMaxHeadDim);
    list.mergeAttention(139, 9, 41);
    return list.take();
}

} // namespace weft::selftest
