#include "runtime/selftest/ops.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace weft::selftest {
namespace {

Index idAt(const Matrix& ids, Index row, Index column) {
    return static_cast<Index>(ids(row, column));
}

/// Best first. A NaN is the best of all, as in PyTorch's topk.
std::vector<Index> rankedExperts(const Matrix& logits, Index t) {
    std::vector<Index> experts(logits.columns);
    std::iota(experts.begin(), experts.end(), 0);
    const auto numbers =
        std::ranges::stable_partition(experts, [&](Index e) { return std::isnan(logits(t, e)); });
    std::ranges::stable_sort(numbers, std::greater(), [&](Index e) { return logits(t, e); });
    return experts;
}

Matrix softmaxOf(const Matrix& logits) {
    Matrix probabilities = logits;
    for (Index t = 0; t < logits.rows; ++t) {
        const double total = logSumExp(logits.columns, [&](Index e) { return logits(t, e); });
        for (Index e = 0; e < logits.columns; ++e) {
            probabilities(t, e) = std::exp(logits(t, e) - total);
        }
    }
    return probabilities;
}

Matrix weightsOf(const Matrix& logits, const Matrix& choices) {
    Matrix chosen(choices.rows, choices.columns);
    assign(chosen, [&](Index t, Index j) { return logits(t, idAt(choices, t, j)); });
    return softmaxOf(chosen);
}

/// Gives rows from `firstRow` on to the choices that `expert` takes, and returns how many.
Index fillExpert(const RoutingAttributes& routing, const Matrix& choices, Index expert,
                 Index firstRow, Matrix& rows) {
    Index taken = 0;
    for (Index first = 0; first < choices.rows; first += routing.sequenceLength) {
        Index room = routing.capacity;
        for (Index j = 0; j < choices.columns; ++j) {
            for (Index t = first; t < first + routing.sequenceLength; ++t) {
                if (idAt(choices, t, j) == expert) {
                    rows(t, j) = static_cast<double>(room-- > 0 ? firstRow + taken++ : -1);
                }
            }
        }
    }
    return taken;
}

/// For each sequence, the fraction of its choices that went to each expert.
Matrix fractionsOf(const Matrix& choices, Index length, Index experts) {
    Matrix fractions(choices.rows / length, experts);
    std::ranges::fill(fractions.values, 0);
    forEachIndex(choices, [&](Index t, Index j) {
        fractions(t / length, idAt(choices, t, j)) += 1.0 / (length * choices.columns);
    });
    return fractions;
}

/// Calls `body(token, row of slots, weight)` for each choice that was taken.
template <class Body>
void forEachTaken(const Matrices& in, const Body& body) {
    forEachIndex(in[1], [&](Index t, Index j) {
        if (in[1](t, j) >= 0) {
            body(t, idAt(in[1], t, j), in.size() > 2 ? in[2](t, j) : 1);
        }
    });
}

/// Calls `body(row, expert)` for each row in use.
template <class Body>
void forEachUsedRow(const Matrix& slots, const Matrix& counts, const Body& body) {
    for (Index place = 0; place < counts.rows; ++place) {
        Index row = place * slots.rows / counts.rows;
        for (Index expert = 0; expert < counts.columns; ++expert) {
            for (Index left = idAt(counts, place, expert); left > 0; --left) {
                body(row++, expert);
            }
        }
    }
}

struct Mixture {
    Index sequences = 1;
    Index length = 1;
    Index experts = 1;
    Index choices = 1;
    Index places = 1;
    Index capacity = 1;

    Index tokens() const { return sequences * length; }

    /// Enough for any routing, and one more so that some are always unused.
    Index segmentRows() const {
        const Index local = experts / places;
        return sequences * std::min(local * capacity, length * std::min(choices, local)) + 1;
    }

    RoutingAttributes attributes() const {
        return {.sequenceLength = length,
                .capacity = capacity,
                .segmentRows = segmentRows(),
                .balancing = 0.7,
                .share = 0.5,
                .gradientShare = 0.25};
    }
};

constexpr Mixture kSingle;
constexpr Mixture kDropless{.sequences = 2, .length = 7, .experts = 4, .choices = 2, .capacity = 7};
constexpr Mixture kCrowded{
    .sequences = 3, .length = 11, .experts = 6, .choices = 3, .places = 3, .capacity = 4};
constexpr Mixture kWidest{.sequences = 2,
                          .length = 3,
                          .experts = kMaxExperts,
                          .choices = kMaxChoices,
                          .places = 4,
                          .capacity = 1};
// Enough for three threads, whose shares start within sequences, and for several blocks.
constexpr Mixture kLarge{
    .sequences = 2, .length = 401, .experts = 8, .choices = 2, .places = 2, .capacity = 110};

constexpr std::array kRoutedMixtures{
    kSingle, kDropless, kCrowded, kWidest, kLarge,
    // Every expert is chosen; each has a place; each token is a sequence.
    Mixture{.length = 5, .experts = 3, .choices = 3, .capacity = 5},
    Mixture{.length = 40, .experts = 37, .choices = 1, .places = 37, .capacity = 2},
    Mixture{.sequences = 70, .experts = 5, .choices = 2}};

constexpr auto kMixturesAndWidths = std::to_array<std::pair<Mixture, Index>>(
    {{kSingle, 1}, {kDropless, 16}, {kCrowded, 37}, {kCrowded, 1032}, {kWidest, 5}, {kLarge, 72}});

using Counts = std::vector<std::vector<Index>>;

Matrix matrixOf(const Counts& counts) {
    Matrix matrix(std::ssize(counts), std::ssize(counts.front()), DataType::Int32);
    for (Index place = 0; place < matrix.rows; ++place) {
        std::ranges::copy(counts[place], &matrix(place, 0));
    }
    return matrix;
}

Matrix withUnusedRows(Matrix slots, const Matrix& counts, double value) {
    const Index segmentRows = slots.rows / counts.rows;
    for (Index place = 0; place < counts.rows; ++place) {
        const auto first = counts.values.begin() + place * counts.columns;
        const auto used = static_cast<Index>(std::accumulate(first, first + counts.columns, 0.0));
        std::fill_n(slots.values.begin() + (place * segmentRows + used) * slots.columns,
                    (segmentRows - used) * slots.columns, value);
    }
    return slots;
}

/// Unused rows hold zeros and must keep them, which shows that no time was spent on them.
Matrix unwrittenSlots(const Matrix& like, const Matrix& counts) {
    return withUnusedRows(unwritten(like), counts, 0);
}

class ExpertCases : public CaseList {
public:
    using CaseList::CaseList;
    using enum OpKind;

    void routing(const Mixture& mixture) {
        const Matrix logits = distinctLogits(mixture);
        const std::vector<Matrix> routes = storedResultsOf(add(route(mixture, logits)));
        const Matrix& choices = routes[1];
        OpCase loss = tallyOf(mixture, logits, routes);
        std::get<RoutingAttributes>(loss.attributes).share = mixture.attributes().gradientShare;
        addGradient({.kind = RouteGradient,
                     .inputs = {randomFp32(choices.rows, choices.columns), logits, choices},
                     .outputs = {unwritten(logits)},
                     .attributes = mixture.attributes(),
                     .step = loss.step,
                     .auxiliaryLoss = std::make_shared<OpCase>(loss)},
                    {0});
    }

    void tally(const Mixture& mixture) {
        const Matrix logits = distinctLogits(mixture);
        add(tallyOf(mixture, logits, storedResultsOf(route(mixture, logits))));
    }

    /// Logits take `levels` values, so far apart that a softmax needs its maximum.
    void ties(const Mixture& mixture, Index levels) {
        Matrix logits = ids(mixture.tokens(), levels, mixture.experts);
        logits.type = storage();
        for (double& logit : logits.values) {
            logit = 100 * (logit - 1);
        }
        add(route(mixture, logits));
    }

    // Dispatch and Combine are each other's gradients.

    void dispatch(const Mixture& mixture, Index width) {
        const Matrices routes = storedResultsOf(route(mixture, distinctLogits(mixture)));
        const Matrix& rows = routes[2];
        const Matrix& counts = routes[3];
        const Matrix x = random(mixture.tokens(), width);
        const Matrix dslots = randomSlots(counts, mixture.segmentRows(), width);
        add({Dispatch, {x, rows}, {unwrittenSlots(dslots, counts)}});
        addGradient({Combine, {dslots, rows}, {unwritten(x)}}, {0});
    }

    void combine(const Mixture& mixture, Index width) {
        const Matrices routes = storedResultsOf(route(mixture, distinctLogits(mixture)));
        const Matrix& weights = routes[0];
        const Matrix& rows = routes[2];
        const Matrix& counts = routes[3];
        const Matrix dy = random(mixture.tokens(), width);
        const Matrix slots = randomSlots(counts, mixture.segmentRows(), width);
        add({Combine, {slots, rows, weights}, {unwritten(dy)}});
        addGradient({Dispatch, {dy, rows, weights}, {unwrittenSlots(slots, counts)}}, {0});
        addGradient({CombineWeightGradient, {slots, rows, dy}, {unwritten(weights)}}, {2}, 2);
    }

    void linear(const Counts& rowCounts, Index segmentRows, Index in, Index out) {
        const Matrix counts = matrixOf(rowCounts);
        const Matrix slots = randomSlots(counts, segmentRows, in);
        const Matrix dy = randomSlots(counts, segmentRows, out);
        const Matrix weight = random(counts.columns * out, in);
        const ExpertAttributes load;
        add({ExpertLinear, {slots, weight, counts}, {unwrittenSlots(dy, counts)}, load});
        addGradient({ExpertLinearInputGradient,
                     {dy, weight, counts},
                     {unwrittenSlots(slots, counts)},
                     load},
                    {0});
        addGradient({ExpertLinearWeightGradient, {dy, slots, counts}, {gradientOf(weight)}, load},
                    {1});
    }

private:
    OpCase tallyOf(const Mixture& mixture, const Matrix& logits, const Matrices& routes) {
        Matrix load = randomFp32(3, mixture.experts + 1);
        load.type = DataType::Float64;
        return {TallyRoutes,
                {logits, routes[1], routes[2]},
                {load, scalar(3)},
                mixture.attributes(),
                {.tokenWeight = 1.5, .targetShare = 0.5, .lossScale = 6, .layer = 1}};
    }

    /// Outputs start as ids, because an unwritten integer would read as a dropped choice.
    OpCase route(const Mixture& mixture, const Matrix& logits) {
        const Matrix perChoice = ids(mixture.tokens(), 1000, mixture.choices);
        return {Route,
                {logits},
                {Matrix(mixture.tokens(), mixture.choices), perChoice, perChoice,
                 Matrix(mixture.places, mixture.experts / mixture.places, DataType::Int32)},
                mixture.attributes()};
    }

    /// A token's logits differ in every storage type, so that finite differences change no
    /// choice. The second expert is always the worst.
    Matrix distinctLogits(const Mixture& mixture) {
        constexpr int kMantissas = 128;
        std::vector<double> ladder;
        for (int step = 0; step < kMaxExperts / 2; ++step) {
            const double size = std::ldexp(kMantissas + step % kMantissas, step / kMantissas - 8);
            ladder.insert(ladder.end(), {size, -size});
        }
        Matrix logits(mixture.tokens(), mixture.experts, storage());
        for (Index token = 0; token < logits.rows; ++token) {
            for (Index expert = 0; expert < logits.columns; ++expert) {
                std::swap(ladder[expert], ladder[expert + generator()() % (kMaxExperts - expert)]);
                logits(token, expert) = expert == 1 ? -3 : ladder[expert];
            }
        }
        return logits;
    }

    Matrix randomSlots(const Matrix& counts, Index segmentRows, Index width) {
        return withUnusedRows(random(counts.rows * segmentRows, width), counts, kNaN);
    }
};

} // namespace

void reference::route(const OpCase& op, Matrices& out) {
    const auto& routing = std::get<RoutingAttributes>(op.attributes);
    const Matrix& logits = op.inputs[0];
    Matrix& choices = out[1];
    Matrix& counts = out[3];
    for (Index t = 0; t < logits.rows; ++t) {
        std::copy_n(rankedExperts(logits, t).begin(), choices.columns, &choices(t, 0));
    }
    out[0].values = weightsOf(logits, choices).values;
    for (Index place = 0; place < counts.rows; ++place) {
        Index row = place * routing.segmentRows;
        for (Index e = 0; e < counts.columns; ++e) {
            const Index taken =
                fillExpert(routing, choices, place * counts.columns + e, row, out[2]);
            counts(place, e) = static_cast<double>(taken);
            row += taken;
        }
    }
}

void reference::routeGradient(const OpCase& op, Matrices& out) {
    Matrix& dlogits = out[0];
    const auto& routing = std::get<RoutingAttributes>(op.attributes);
    const Matrix& dweights = op.inputs[0];
    const Matrix& logits = op.inputs[1];
    const Matrix& choices = op.inputs[2];
    const Matrix fractions = fractionsOf(choices, routing.sequenceLength, logits.columns);
    const Matrix probabilities = softmaxOf(logits);
    const double scale = routing.gradientShare * routing.balancing * logits.columns *
                         op.step.tokenWeight * op.step.targetShare * op.step.lossScale;
    // Both terms go through the whole Jacobian of a softmax.
    assign(dlogits, [&](Index t, Index e) {
        return scale * sum(logits.columns, [&](Index other) {
                   const double slope =
                       probabilities(t, other) * ((other == e ? 1 : 0) - probabilities(t, e));
                   return fractions(t / routing.sequenceLength, other) * slope;
               });
    });
    const Matrix weights = weightsOf(logits, choices);
    forEachIndex(choices, [&](Index t, Index j) {
        dlogits(t, idAt(choices, t, j)) += sum(choices.columns, [&](Index other) {
            return dweights(t, other) * weights(t, other) * ((other == j ? 1 : 0) - weights(t, j));
        });
    });
}

void reference::tallyRoutes(const OpCase& op, Matrices& out) {
    const auto& routing = std::get<RoutingAttributes>(op.attributes);
    const Matrix& choices = op.inputs[1];
    const Index experts = op.inputs[0].columns;
    forEachIndex(choices, [&](Index t, Index j) {
        out[0](op.step.layer, idAt(choices, t, j)) += routing.share;
        out[0](op.step.layer, experts) += op.inputs[2](t, j) < 0 ? routing.share : 0;
    });
    const Matrix fractions = fractionsOf(choices, routing.sequenceLength, experts);
    const Matrix probabilities = softmaxOf(op.inputs[0]);
    forEachIndex(probabilities, [&](Index t, Index e) {
        out[1](0, 0) += routing.share * routing.balancing * experts * op.step.tokenWeight *
                        op.step.targetShare * probabilities(t, e) *
                        fractions(t / routing.sequenceLength, e);
    });
}

void reference::dispatch(const OpCase& op, Matrices& out) {
    Matrix& slots = out[0];
    forEachTaken(op.inputs, [&](Index t, Index row, double weight) {
        for (Index h = 0; h < slots.columns; ++h) {
            slots(row, h) = op.inputs[0](t, h) * weight;
        }
    });
}

void reference::combine(const OpCase& op, Matrices& out) {
    Matrix& y = out[0];
    std::ranges::fill(y.values, 0);
    forEachTaken(op.inputs, [&](Index t, Index row, double weight) {
        for (Index h = 0; h < y.columns; ++h) {
            y(t, h) += op.inputs[0](row, h) * weight;
        }
    });
}

void reference::combineWeightGradient(const OpCase& op, Matrices& out) {
    const Matrices& in = op.inputs;
    Matrix& dweights = out[0];
    assign(dweights, [&](Index t, Index j) {
        const Index row = idAt(in[1], t, j);
        return row < 0 ? 0
                       : sum(in[0].columns, [&](Index h) { return in[0](row, h) * in[2](t, h); });
    });
}

void reference::expertLinear(const OpCase& op, Matrices& out) {
    const Matrices& in = op.inputs;
    Matrix& y = out[0];
    forEachUsedRow(y, in[2], [&](Index row, Index expert) {
        for (Index o = 0; o < y.columns; ++o) {
            y(row, o) = sum(in[0].columns, [&](Index i) {
                return in[0](row, i) * in[1](expert * y.columns + o, i);
            });
        }
    });
}

void reference::expertLinearInputGradient(const OpCase& op, Matrices& out) {
    const Matrices& in = op.inputs;
    Matrix& dslots = out[0];
    const Matrix& dy = in[0];
    forEachUsedRow(dy, in[2], [&](Index row, Index expert) {
        for (Index i = 0; i < dslots.columns; ++i) {
            dslots(row, i) = sum(dy.columns, [&](Index o) {
                return dy(row, o) * in[1](expert * dy.columns + o, i);
            });
        }
    });
}

void reference::expertLinearWeightGradient(const OpCase& op, Matrices& out) {
    const Matrices& in = op.inputs;
    Matrix& dweight = out[0];
    const Matrix& dy = in[0];
    forEachUsedRow(dy, in[2], [&](Index row, Index expert) {
        for (Index o = 0; o < dy.columns; ++o) {
            for (Index i = 0; i < dweight.columns; ++i) {
                dweight(expert * dy.columns + o, i) += dy(row, o) * in[1](row, i);
            }
        }
    });
}

std::vector<OpCase> cases::route(DataType storage) {
    ExpertCases list(storage);
    for (const Mixture& mixture : kRoutedMixtures) {
        list.routing(mixture);
    }
    for (const Mixture& mixture : {kSingle, kDropless, kCrowded, kWidest, kLarge}) {
        list.ties(mixture, 3);
    }
    list.ties(kCrowded, 1);
    return list.take();
}

std::vector<OpCase> cases::tallyRoutes(DataType storage) {
    ExpertCases list(storage);
    for (const Mixture& mixture : kRoutedMixtures) {
        list.tally(mixture);
    }
    return list.take();
}

std::vector<OpCase> cases::dispatch(DataType storage) {
    ExpertCases list(storage);
    for (const auto& [mixture, width] : kMixturesAndWidths) {
        list.dispatch(mixture, width);
    }
    return list.take();
}

std::vector<OpCase> cases::combine(DataType storage) {
    ExpertCases list(storage);
    for (const auto& [mixture, width] : kMixturesAndWidths) {
        list.combine(mixture, width);
    }
    return list.take();
}

std::vector<OpCase> cases::expertLinear(DataType storage) {
    ExpertCases list(storage);
    list.linear({{1}}, 1, 1, 1);
    list.linear({{0, 0}, {0, 0}}, 3, 5, 7);
    list.linear({{3, 0, 5}, {0, 0, 0}, {7, 0, 2}}, 9, 11, 6);
    // A long run beside a short one.
    list.linear({{131, 2}}, 140, 97, 103);
    // As on a GPU: aligned, and with runs of many heights, which take different algorithms.
    list.linear({{1, 0, 9, 16, 3, 33, 0, 2}, {5, 70, 0, 0, 17, 1, 0, 8}}, 104, 24, 16);
    return list.take();
}

} // namespace weft::selftest
