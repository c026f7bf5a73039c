#include "runtime/selftest/ops.h"

#include <algorithm>
#include <bit>

namespace weft::selftest {
namespace {

void lookUpOrScatter(const OpCase& op, Matrices& out) {
    const Matrices& in = op.inputs;
    const bool isGradient = op.kind == OpKind::EmbeddingWeightGradient;
    const Matrix& table = isGradient ? out[0] : in[1];
    forEachIndex(isGradient ? in[1] : out[0], [&](Index t, Index h) {
        const auto word = static_cast<Index>(in[0](t, 0));
        const Index row = std::max(word, -word - 1) - table.firstRow;
        const bool isHere = row >= 0 && row < table.rows;
        if (!isGradient) {
            out[0](t, h) = isHere ? table(row, h) : 0;
        } else if (isHere) {
            out[0](row, h) += in[1](t, h);
        }
    });
}

class EmbeddingCases : public CaseList {
public:
    using CaseList::CaseList;
    using enum OpKind;

    void tokens(Index sequences, Index length) {
        const Matrix samples = ids(sequences * (length + 1), 1000);
        for (const Index shift : {0, 1}) {
            add({.kind = LoadTokens,
                 .outputs = {Matrix(sequences * length, 1, DataType::Int32)},
                 .attributes = TokenAttributes{length, shift},
                 .samples = {samples.values.begin(), samples.values.end()}});
        }
    }

    void rows(Index count, Index width) {
        const RowAttributes sample{.wordsPerSample = width + 7, .firstWord = 2};
        std::vector<std::int32_t> words;
        for (const double value : randomFp32(count, sample.wordsPerSample).values) {
            words.push_back(std::bit_cast<std::int32_t>(static_cast<float>(value)));
        }
        for (const Index firstColumn : {0, 5}) {
            add({.kind = LoadRows,
                 .outputs = {placedAt(Matrix(count, width, storage()), 3, firstColumn)},
                 .attributes = sample,
                 .samples = words});
        }
    }

    void embedding(Index tokens, Index width) {
        const Matrix tokenIds = withSomeMasked(ids(tokens, 11));
        for (const Index firstRow : {0, 3}) {
            const Matrix table = placedAt(random(11 - 2 * firstRow, width), firstRow, 0);
            add({Embedding, {tokenIds, table}, {Matrix(tokens, width, storage())}});
            addGradient(
                {EmbeddingWeightGradient, {tokenIds, random(tokens, width)}, {gradientOf(table)}},
                {1}, 1);
        }
    }
};

} // namespace

void reference::loadTokens(const OpCase& op, Matrices& out) {
    assign(out[0], [&](Index t, Index) {
        const auto& tokens = std::get<TokenAttributes>(op.attributes);
        return op.samples[t + t / tokens.sequenceLength + tokens.shift];
    });
}

void reference::loadRows(const OpCase& op, Matrices& out) {
    assign(out[0], [&](Index t, Index h) {
        const auto [words, first] = std::get<RowAttributes>(op.attributes);
        return std::bit_cast<float>(op.samples[t * words + first + out[0].firstColumn + h]);
    });
}

void reference::embedding(const OpCase& op, Matrices& out) {
    lookUpOrScatter(op, out);
}

void reference::embeddingWeightGradient(const OpCase& op, Matrices& out) {
    lookUpOrScatter(op, out);
}

std::vector<OpCase> cases::loadTokens(DataType storage) {
    EmbeddingCases list(storage);
    list.tokens(1, 1);
    list.tokens(3, 5);
    return list.take();
}

std::vector<OpCase> cases::loadRows(DataType storage) {
    EmbeddingCases list(storage);
    for (const auto& [rows, columns] : kUsualShapes) {
        list.rows(rows, columns);
    }
    return list.take();
}

std::vector<OpCase> cases::embedding(DataType storage) {
    EmbeddingCases list(storage);
    for (const auto& [rows, columns] : kUsualShapes) {
        list.embedding(rows, columns);
    }
    return list.take();
}

} // namespace weft::selftest
