#include "runtime/cuda/kernels/ops.h"
#include "runtime/cuda/kernels/reductions.h"

namespace weft::cuda {
namespace {

struct LoadTokens {
    const std::int32_t* samples;
    Packed<std::int32_t> ids;
    TokenAttributes tokens;

    __device__ void operator()(Index token, Index /*column*/) const {
        ids(token, 0) = samples[token + token / tokens.sequenceLength + tokens.shift];
    }
};

/// The ids of a microbatch, against one shard of a table.
struct Lookups {
    Lookups(const TensorView& tokenIds, const TensorView& table)
        : ids(tokenIds), firstRow(table.firstRow), rows(table.rows) {}

    __device__ std::int32_t idOf(Index token) const {
        const std::int32_t word = ids(token, 0);
        return word < 0 ? ~word : word;
    }

    /// Negative if the token's row is in another shard.
    __device__ Index rowOf(Index token) const {
        const Index row = idOf(token) - firstRow;
        return row < rows ? row : -1;
    }

    Packed<std::int32_t> ids;
    Index firstRow;
    Index rows;
};

template <class T, int Width>
struct LookUp {
    Lookups lookups;
    Packed<T, Width> table, y;

    __device__ void operator()(Index token, Index column) const {
        const Index row = lookups.rowOf(token);
        y.store(token, column, row >= 0 ? table.load(row, column) : Floats<Width>{});
    }
};

/// A token in the list of them all, sorted by id and then by position.
struct SortedToken {
    std::int32_t token;
    std::int32_t runLength; ///< How many have its id, if it is the first of them; otherwise 0.
};

/// Each warp finds its token's place by counting. That is quadratic, but on 4-byte ids in cache.
__global__ void __launch_bounds__(kBlockThreads)
    sortTokens(const Lookups lookups, int tokens, SortedToken* sorted) {
    const auto token = static_cast<int>(warpInGrid());
    if (token >= tokens) {
        return;
    }
    const std::int32_t id = lookups.idOf(token);
    int smaller = 0;
    int equal = 0;
    int equalAndEarlier = 0;
#pragma unroll 4
    for (int other = laneInWarp(); other < tokens; other += kWarpLanes) {
        const std::int32_t otherId = lookups.idOf(other);
        smaller += otherId < id ? 1 : 0;
        equal += otherId == id ? 1 : 0;
        equalAndEarlier += otherId == id && other < token ? 1 : 0;
    }
    smaller = acrossWarp(smaller);
    equal = acrossWarp(equal);
    equalAndEarlier = acrossWarp(equalAndEarlier);
    if (laneInWarp() == 0) {
        sorted[smaller + equalAndEarlier] = {token, equalAndEarlier == 0 ? equal : 0};
    }
}

/// The first token of each id sums the gradients of them all, so no two threads write one row.
template <class T, int Width>
struct AddRuns {
    Lookups lookups;
    const SortedToken* sorted;
    Packed<T, Width> dy;
    Packed<float, Width> dtable;

    __device__ void operator()(Index place, Index column) const {
        const SortedToken first = sorted[place];
        const Index row = lookups.rowOf(first.token);
        if (first.runLength == 0 || row < 0) {
            return;
        }
        Floats<Width> sums{};
#pragma unroll 8
        for (int member = 0; member < first.runLength; ++member) {
            accumulate(sums, dy.load(sorted[place + member].token, column));
        }
        accumulate(sums, dtable.load(row, column));
        dtable.store(row, column, sums);
    }
};

} // namespace

void ops::loadTokens(const KernelArguments& arguments, const Site& site) {
    const TensorView& ids = arguments.outputs[0];
    const auto& tokens = std::get<TokenAttributes>(arguments.attributes);
    forEachPack<1>(ids.rows, 1, site.stream, LoadTokens{arguments.samples.data(), ids, tokens});
}

void ops::embedding(const KernelArguments& arguments, const Site& site) {
    const TensorView& table = arguments.inputs[1];
    const TensorView& y = arguments.outputs[0];
    const Lookups lookups(arguments.inputs[0], table);
    withPacking({table, y}, [&]<class T, int Width>(Packing<T, Width>) {
        forEachPack<Width>(y.rows, y.columns, site.stream, LookUp<T, Width>{lookups, table, y});
    });
}

std::int64_t ops::embeddingWeightGradientBytes(const KernelArguments& arguments) {
    return arguments.inputs[0].rows * Index{sizeof(SortedToken)};
}

void ops::embeddingWeightGradient(const KernelArguments& arguments, const Site& site) {
    const TensorView& dy = arguments.inputs[1];
    const TensorView& dtable = arguments.outputs[0];
    const Lookups lookups(arguments.inputs[0], dtable);
    auto* sorted = reinterpret_cast<SortedToken*>(site.workspace.data());
    launch(sortTokens, blocksForWarps(dy.rows), kBlockThreads, site.stream, lookups,
           static_cast<int>(dy.rows), sorted);
    withPacking({dy, dtable}, [&]<class T, int Width>(Packing<T, Width>) {
        forEachPack<Width>(dy.rows, dy.columns, site.stream,
                           AddRuns<T, Width>{lookups, sorted, dy, dtable});
    });
}

} // namespace weft::cuda
