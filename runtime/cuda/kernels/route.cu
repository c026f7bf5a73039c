#include "runtime/cuda/kernels/choice_counts.h"
#include "runtime/cuda/kernels/ops.h"

#include <cmath>
#include <cstring>

namespace weft::cuda {
namespace {

static_assert(kMaxChoices <= kWarpLanes, "a lane keeps each choice");

/// Orders a token's experts strictly: by logit, and then the lower number first. It is never 0.
using Merit = std::uint64_t;

/// A NaN beats every number, so that it reaches the weights.
__device__ inline Merit meritOf(float logit, std::uint32_t expert) {
    constexpr std::uint32_t kSign = 0x8000'0000;
    std::uint32_t bits = 0;
    memcpy(&bits, &logit, sizeof bits);
    const std::uint32_t ordered = logit < 0 ? ~bits : bits | kSign;
    return Merit{isnan(logit) ? ~0U : ordered} << 32 | ~expert;
}

__device__ inline std::int32_t expertOf(Merit merit) {
    return static_cast<std::int32_t>(~merit);
}

struct Better {
    __device__ Merit operator()(Merit left, Merit right) const {
        return left > right ? left : right;
    }
};

/// In each round a token's warp finds the best expert that is worse than the last round's.
template <class T>
struct Choose {
    RoutingShape shape;
    Packed<T> logits;
    Packed<float> weights;
    Integers choices;

    __device__ void operator()(Index token) const {
        const int lane = laneInWarp();
        std::int32_t chosen = 0;
        Merit last = 0;
        for (int rank = 0; rank < shape.choices; ++rank) {
            Merit best = 0;
            for (int expert = lane; expert < shape.experts; expert += kWarpLanes) {
                const Merit merit = meritOf(logits.load(token, expert)[0], expert);
                best = merit > best && (rank == 0 || merit < last) ? merit : best;
            }
            last = acrossWarp(best, Better{});
            chosen = rank == lane ? expertOf(last) : chosen;
        }
        const bool hasChoice = lane < shape.choices;
        const float logit = hasChoice ? logits.load(token, chosen)[0] : -INFINITY;
        const float mass = expf(logit - acrossWarp(logit, Larger{}));
        const float total = acrossWarp(mass);
        if (hasChoice) {
            choices(token, lane) = chosen;
            weights(token, lane) = mass / total;
        }
    }
};

/// What one expert takes from each sequence, as running sums.
struct SumOverSequences {
    Index sequences;
    Index capacity;
    Index expertsPerPlace;
    Integers inSequence, beforeSequence, counts;

    __device__ void operator()(Index expert) const {
        const int total = runningSums(
            sequences,
            [&](Index sequence) {
                const int wanted = inSequence(sequence, expert);
                return wanted < capacity ? wanted : static_cast<int>(capacity);
            },
            [&](Index sequence, int sum) { beforeSequence(sequence, expert) = sum; });
        if (laneInWarp() == 0) {
            counts(expert / expertsPerPlace, expert % expertsPerPlace) = total;
        }
    }
};

/// Where each expert of one place starts in `slots`.
struct LayOutSegment {
    Index expertsPerPlace;
    Index segmentRows;
    Integers counts, firstRows;

    __device__ void operator()(Index place) const {
        runningSums(
            expertsPerPlace, [&](Index expert) { return counts(place, expert); },
            [&](Index expert, int sum) {
                firstRows(0, place * expertsPerPlace + expert) =
                    static_cast<int>(place * segmentRows) + sum;
            });
    }
};

/// `rows` arrives with each choice's place in its chunk's queue.
struct AssignRow {
    RoutingShape shape;
    Index capacity;
    Integers choices, beforeChunk, beforeSequence, firstRows, rows;

    __device__ void operator()(Index token, Index rank) const {
        const Index sequence = token / shape.length;
        const Index turn = rank * shape.length + token % shape.length;
        const Index chunk = sequence * shape.chunksPerSequence + turn / kChunkChoices;
        const std::int32_t expert = choices(token, rank);
        const int ahead = beforeChunk(chunk, expert) + rows(token, rank);
        rows(token, rank) =
            ahead < capacity ? firstRows(0, expert) + beforeSequence(sequence, expert) + ahead : -1;
    }
};

} // namespace

std::int64_t ops::routeBytes(const KernelArguments& arguments) {
    const RoutingShape shape(arguments.inputs[0], arguments.outputs[1], arguments.attributes);
    return choiceCountBytes(shape) + tableBytes(1 + shape.sequences, shape.experts);
}

void ops::route(const KernelArguments& arguments, const Site& site) {
    const TensorView& logits = arguments.inputs[0];
    const TensorView& choices = arguments.outputs[1];
    const TensorView& rows = arguments.outputs[2];
    const TensorView& counts = arguments.outputs[3];
    const auto& routing = std::get<RoutingAttributes>(arguments.attributes);
    const RoutingShape shape(logits, choices, arguments.attributes);
    withElement(logits.type, [&]<class T>(T) {
        forEachWithWarp(shape.tokens, site.stream,
                        Choose<T>{shape, logits, arguments.outputs[0], choices});
    });
    const ChoiceCounts wanted = countChoices(shape, choices, rows, site);

    const Index takenBytes = choiceCountBytes(shape);
    const Integers firstRows = tableAt(site, takenBytes, shape.experts);
    const Integers beforeSequence =
        tableAt(site, takenBytes + tableBytes(1, shape.experts), shape.experts);
    forEachWithWarp(shape.experts, site.stream,
                    SumOverSequences{shape.sequences, routing.capacity, counts.columns,
                                     wanted.inSequence, beforeSequence, counts});
    forEachWithWarp(counts.rows, site.stream,
                    LayOutSegment{counts.columns, routing.segmentRows, counts, firstRows});
    forEachPack<1>(shape.tokens, shape.choices, site.stream,
                   AssignRow{shape, routing.capacity, choices, wanted.beforeChunk, beforeSequence,
                             firstRows, rows});
}

} // namespace weft::cuda
