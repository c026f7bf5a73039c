#include "core/search/bounds.h"

#include "core/schedule/named.h"
#include "core/search/step_timer.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace weft::search {
namespace {

/// Sums in another order differ by rounding.
constexpr double kBelowRounding = 1 - 1e-9;

/// Puts what `seconds` has beyond the bound so far down to `cause`.
void raiseTo(Bound& bound, double seconds, Cost cause) {
    const double more = std::max(0.0, seconds * kBelowRounding - bound.seconds);
    bound.spent[cause] += more;
    bound.seconds += more;
}

void addWork(Bound& bound, const Breakdown& spent, double times) {
    add(bound.spent, spent, times * kBelowRounding);
    bound.seconds = secondsOf(bound.spent);
}

/// Of bounds for the average rank.
void keepLeast(std::optional<Bound>& least, const std::optional<Bound>& other) {
    if (!least || !other) {
        least = other;
        return;
    }
    const double bytes = std::min(least->bytes.front(), other->bytes.front());
    least = other->seconds < least->seconds ? other : least;
    least->bytes = {bytes};
}

/// The sums over all blocks, for one microbatch.
struct ModelTotals {
    Breakdown spent;
    double openSeconds = 0;
    double scatterSeconds = 0;
    double lonePathSeconds = 0; ///< Out and back, with the pipeline to itself.
    double stateBytes = 0;
    double heldBytes = 0;
    double heldByteSeconds = 0; ///< Each block's bytes, times the way from it to the loss and back.
};

/// Without `passes`, of the parameters alone.
ModelTotals totalsOf(const std::vector<Block>& blocks, const PassPrices* passes,
                     const StatePrices& states) {
    ModelTotals model;
    for (int index = static_cast<int>(blocks.size()) - 1; index >= 0; --index) {
        const Block& block = blocks[index];
        if (block.owner == index) {
            const StatePrice& state = pricesAt(states.places, kAnyPlace)[block.graph];
            model.stateBytes += state.bytes;
            model.openSeconds += state.openSeconds;
            model.scatterSeconds += state.scatterSeconds;
        }
        if (passes != nullptr) {
            const PassPrice& pass = pricesAt(passes->places, kAnyPlace)[block.graph];
            add(model.spent, pass.spent);
            model.heldBytes += pass.heldAfterForwardBytes;
            model.heldByteSeconds += pass.heldAfterForwardBytes * model.lonePathSeconds;
            model.lonePathSeconds += pass.forwardSeconds + pass.gradientSeconds;
        }
    }
    return model;
}

double bytesOfRow(const PipelineTotals& pipeline, int row, const std::vector<Moment>& moments) {
    double stateBytes = 0;
    double scratchBytes = 0;
    double layerBytes = 0;
    double endBytes = 0;
    for (const int index : pipeline.stagesOfRow[row]) {
        const StageTotals& stage = pipeline.stages[index];
        stateBytes += stage.stateBytes;
        scratchBytes = std::max(scratchBytes, stage.lastingScratchBytes);
        layerBytes = std::max(layerBytes, stage.lastingLayerBytes);
        endBytes = std::max(endBytes, stage.lastingEndBytes);
    }
    // Buffers share slots if they are of one size, or if no traffic runs beside compute.
    const bool share =
        endBytes == layerBytes || 2 * endBytes == layerBytes || !pipeline.trafficOverlaps;
    const double wholeBytes = share ? std::max(layerBytes, endBytes) : layerBytes + endBytes;
    double mostHeldBytes = 0;
    for (const auto& [holdings, next] : moments) {
        double heldBytes = next < 0 ? 0 : pipeline.stages[next].backwardBytes;
        for (const auto& [stage, forwards, inputGradients] : holdings) {
            heldBytes += forwards * pipeline.stages[stage].heldAfterForwardBytes +
                         inputGradients * pipeline.stages[stage].heldAfterInputGradientBytes;
        }
        mostHeldBytes = std::max(mostHeldBytes, heldBytes);
    }
    return stateBytes + scratchBytes + wholeBytes + mostHeldBytes;
}

} // namespace

BackwardKind backwardKindOf(const Space& space, const Order& order) {
    if (!isPlain(order.schedule)) {
        return BackwardKind::Unknown;
    }
    return space.splitsBackward(order) ? BackwardKind::Split : BackwardKind::Whole;
}

std::size_t Bound::fullestRow() const {
    std::size_t fullest = 0;
    for (std::size_t row = 1; row < bytes.size(); ++row) {
        if (bytes[row] / capacityBytes[row] > bytes[fullest] / capacityBytes[fullest]) {
            fullest = row;
        }
    }
    return fullest;
}

double Bound::fullness() const {
    const std::size_t row = fullestRow();
    return bytes[row] / capacityBytes[row];
}

std::optional<Bound> Bounder::boundOf(Depth depth, const Settings& settings,
                                      const StageChoices& choices) {
    if (depth >= Depth::Split) {
        return ofStages(depth, settings, choices);
    }
    const BackwardKind kind =
        depth >= Depth::Passes ? backwardKindOf(m_space, settings.order) : BackwardKind::Whole;
    // Selective recomputation may hide more traffic than it adds work. Full adds a whole forward.
    std::vector modes{knowsRecomputation(depth) ? settings.recompute : Recompute::None};
    if (depth >= Depth::Passes && !knowsRecomputation(depth)) {
        modes.push_back(Recompute::Selective);
    }
    std::optional<Bound> least;
    for (const bool splits : {false, true}) {
        if (kind == (splits ? BackwardKind::Whole : BackwardKind::Split)) {
            continue;
        }
        for (const Recompute mode : modes) {
            Settings tried = settings;
            tried.recompute = mode;
            keepLeast(least, ofAverageRank(depth, tried, splits));
        }
    }
    return least;
}

bool Bounder::knowsRecomputation(Depth depth) const {
    return depth >= Depth::Recomputation && m_space.pins().stages.recompute.empty();
}

/// What is not chosen yet is taken at its cheapest. Cutting a matmul into pieces does not shorten
/// it, and a higher stage of ZeRO keeps no more.
std::optional<Bound> Bounder::ofAverageRank(Depth depth, Settings settings, bool splitsBackward) {
    settings.sequenceParallel = settings.sequenceParallel && depth >= Depth::Tokens;
    settings.tensorOverlap = settings.tensorOverlap && depth >= Depth::Passes;
    settings.zero = depth >= Depth::Sharding ? settings.zero : m_space.zeros(settings.mesh).back();
    const StatePrices* states = m_prices.stateOf(settings);
    const PassPrices* passes =
        depth >= Depth::Tokens ? m_prices.passesOf(settings, splitsBackward) : nullptr;
    if (states == nullptr || (depth >= Depth::Tokens && passes == nullptr)) {
        return std::nullopt;
    }

    const ModelTotals model = totalsOf(m_prices.blocks(), passes, *states);
    const double microbatches = m_space.microbatchesOf(settings);
    const double rows = settings.mesh.pp;
    const std::vector<double>& capacities = m_prices.footprintOf(settings.mesh).capacityBytes;
    const double capacityBytes = std::reduce(capacities.begin(), capacities.end());
    const double heldBytes = knowsRecomputation(depth) ? model.heldBytes : 0;
    Bound bound{.bytes = {(model.stateBytes + heldBytes) / rows},
                .capacityBytes = {capacityBytes / rows}};
    // Before the passes are chosen, any of their traffic might be hidden.
    addWork(bound, depth >= Depth::Passes ? model.spent : Breakdown{{model.spent[Cost::Kernels]}},
            microbatches / rows);
    if (depth >= Depth::Sharding) {
        raiseTo(bound, bound.seconds + microbatches * model.openSeconds / rows, Cost::DataTraffic);
        raiseTo(bound, microbatches * model.scatterSeconds / rows, Cost::DataTraffic);
    }
    if (depth >= Depth::Passes && isPlain(settings.order.schedule)) {
        raiseTo(bound, model.lonePathSeconds, Cost::Bubble);
        // By Little's law: the less room for microbatches in flight, the longer they all take.
        if (knowsRecomputation(depth) && bound.fullness() <= 1 && model.heldByteSeconds > 0) {
            raiseTo(bound,
                    microbatches * model.heldByteSeconds / (capacityBytes - model.stateBytes),
                    Cost::Bubble);
        }
    }
    return bound;
}

std::optional<Bound> Bounder::ofStages(Depth depth, const Settings& settings,
                                       const StageChoices& choices) {
    const std::optional<PipelineTotals> pipeline =
        totalsOf(m_prices, settings, choices, depth == Depth::Cells);
    if (!pipeline) {
        return std::nullopt;
    }
    const int pp = settings.mesh.pp;
    const PipelineSize size{pp, m_space.microbatchesOf(settings), settings.order.chunks};
    const std::shared_ptr<const KnownOrder> order =
        depth == Depth::Cells
            ? m_orders.orderOf(settings.order.schedule, size, pipeline->splitsBackward)
            : nullptr;

    Bound bound{.capacityBytes = m_prices.footprintOf(settings.mesh).capacityBytes};
    for (int row = 0; row < pp; ++row) {
        double bytes = order ? HUGE_VAL : bytesOfRow(*pipeline, row, {});
        for (const KnownTable& known : order ? std::span(*order) : std::span<const KnownTable>()) {
            bytes = std::min(bytes, bytesOfRow(*pipeline, row, known.moments[row]));
        }
        bound.bytes.push_back(bytes);
    }
    Breakdown ofMicrobatch;
    double trafficSeconds = 0;
    for (const StageTotals& stage : pipeline->stages) {
        add(ofMicrobatch, stage.spent);
        bound.spent[Cost::Update] += stage.updateSeconds / pp;
        for (const CellTotals& cell : stage.cells) {
            trafficSeconds += cell.trafficSeconds * size.microbatches / pp;
        }
    }
    addWork(bound, ofMicrobatch, static_cast<double>(size.microbatches) / pp);
    raiseTo(bound, trafficSeconds, Cost::DataTraffic);
    double seconds = leastSecondsOfAnyOrder(*pipeline);
    if (order && bound.fullness() <= 1) {
        seconds = std::max(seconds, traitsOf(settings.order.schedule).narrowV
                                        ? leastSecondsOfNarrowV(*order, *pipeline)
                                        : leastSecondsOf(order->front().table, *pipeline));
    }
    const StageTotals& front = pipeline->stages.front();
    raiseTo(bound, std::min(seconds, bound.seconds + front.reduceTailSeconds + front.finishSeconds),
            Cost::DataTraffic);
    raiseTo(bound, seconds, pp > 1 ? Cost::Bubble : Cost::DataTraffic);
    return bound;
}

} // namespace weft::search
