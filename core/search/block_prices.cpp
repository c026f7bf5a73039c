#include "core/search/block_prices.h"

#include "core/plan/stack_profile.h"
#include "core/program/block_costs.h"
#include "core/program/live_memory.h"

#include <algorithm>

namespace weft::search {
namespace {

/// A block's output is left to the next block, whose input it is.
PassPrice memoryOf(const BlockRoutines& block) {
    using enum Region;
    const RegionSet forward = regionsUsedBy(block, {Duty::Forward});
    const RegionSet recompute = regionsUsedBy(block, {Duty::Recompute});
    const RegionSet gradient = regionsUsedBy(block, {Duty::InputGradient, Duty::Backward});
    const RegionSet weight = regionsUsedBy(block, {Duty::WeightGradient});
    PassPrice price{.readsWeights = {{forward[Weights], recompute[Weights], gradient[Weights],
                                      weight[Weights], gradient[Weights]}}};
    for (const Region region :
         {Input, OutputGradient, InputGradient, ForwardToInput, ForwardToWeight, InputToWeight,
          RecomputeToInput, RecomputeToWeight}) {
        const auto bytes = static_cast<double>(block.regionBytes[region]);
        const bool isLive = gradient[region] || weight[region];
        const bool isHeld = forward[region] && (recompute[region] || isLive);
        const bool isInCall =
            gradient[region] || (weight[region] && (forward[region] || recompute[region]));
        price.heldAfterForwardBytes += isHeld ? bytes : 0;
        price.gradientBytes += (isInCall ? bytes : 0) - (isHeld ? bytes : 0);
        if (weight[region] && region != InputGradient &&
            (forward[region] || recompute[region] || gradient[region])) {
            price.heldAfterInputGradientBytes += bytes;
        }
    }
    for (const Duty duty : allValues<Duty>()) {
        const auto bytes = static_cast<double>(block.routines[duty].scratchBytes);
        price.mostScratchBytes = std::max(price.mostScratchBytes, bytes);
        price.gradientScratchBytes +=
            duty == Duty::InputGradient || duty == Duty::Backward ? bytes : 0;
    }
    return price;
}

/// Lets the stack size the buffers of a rank that holds this block alone.
StatePrice memoryOf(const Job& job, const Program& program, const BlockRoutines& state,
                    const Sharing& sharing) {
    using enum Region;
    RankProgram rank{.parameters = {{.sharing = sharing}}, .train = {Call()}};
    Bindings& buffers = rank.parameters.front().buffers;
    const RegionSet updated = regionsUsedBy(state, {Duty::Update});
    const RegionSet moved = regionsUsedBy(state, {Duty::GatherWeights, Duty::ScatterGradients});
    for (const Region region : allValues<Region>()) {
        if (region > UnreducedGradients) {
            break;
        }
        const bool isState = isParameterState(region);
        const bool exists = isState ? region == Weights || updated[region] : moved[region];
        buffers[region] = static_cast<BufferId>(rank.buffers.size());
        rank.buffers.push_back(
            {exists ? state.regionBytes[region] : 0,
             region == UnreducedGradients ? MemoryCategory::Gradients : MemoryCategory::Weights,
             isState});
    }
    if (!profileOf(job.plan.stack).plansMemory) {
        allocateAsStackDoes(rank, program, job.plan);
    }
    StatePrice price{
        .gatheredBytes = static_cast<double>(rank.buffers[buffers[GatheredWeights]].bytes),
        .unreducedBytes = static_cast<double>(rank.buffers[buffers[UnreducedGradients]].bytes)};
    price.workspaceBytes = static_cast<double>(rank.plannedBytes[MemoryCategory::Workspace]);
    for (const Buffer& buffer : rank.buffers) {
        price.bytes += buffer.persistent ? static_cast<double>(buffer.bytes) : 0;
    }
    return price;
}

void keepLeast(PassPrice& least, const PassPrice& other) {
    for (const auto seconds : {&PassPrice::forwardSeconds, &PassPrice::recomputeSeconds,
                               &PassPrice::gradientSeconds, &PassPrice::weightSeconds}) {
        least.*seconds = std::min(least.*seconds, other.*seconds);
    }
    for (const Cost cost : allValues<Cost>()) {
        least.spent[cost] = std::min(least.spent[cost], other.spent[cost]);
    }
}

void keepLeast(StatePrice& least, const StatePrice& other) {
    for (const auto seconds :
         {&StatePrice::gatherSeconds, &StatePrice::clearSeconds, &StatePrice::openSeconds,
          &StatePrice::scatterSeconds, &StatePrice::reduceSeconds, &StatePrice::updateSeconds}) {
        least.*seconds = std::min(least.*seconds, other.*seconds);
    }
}

template <class Price>
void addLeast(PricesByPlace<Price>& places) {
    if (places.size() == 1) {
        return;
    }
    std::vector<Price> least = places.front();
    for (const std::vector<Price>& place : places) {
        for (std::size_t graph = 0; graph < least.size(); ++graph) {
            keepLeast(least[graph], place[graph]);
        }
    }
    places.push_back(std::move(least));
}

/// The routines of each graph in turn, as a program that a pricer can read.
class RoutineShelf {
public:
    explicit RoutineShelf(const Job& job) : m_program{.mesh = job.mesh} {}

    void add(const BlockRoutines& block) {
        m_program.routines.insert(m_program.routines.end(), block.routines.begin(),
                                  block.routines.end());
    }
    const Program& program() const { return m_program; }
    static int indexOf(std::size_t graph, Duty duty) {
        return static_cast<int>(graph * kEnumCount<Duty>) + static_cast<int>(duty);
    }

private:
    Program m_program;
};

} // namespace

PassPrices pricePasses(const Job& job, bool splitsBackward, std::span<const int> rows) {
    const Model model = buildTrainableModel(job, splitsBackward);
    const RoutineLibrary library(job, model, splitsBackward, {});
    RoutineShelf shelf(job);
    std::vector<PassPrice> memory;
    for (int graph = 0; graph < std::ssize(model.graphs); ++graph) {
        shelf.add(library.block(graph, 0));
        memory.push_back(memoryOf(library.block(graph, 0)));
    }
    PassPrices prices;
    for (const int row : rows) {
        RoutinePricer pricer(job, shelf.program(), row);
        const std::vector<BlockCosts> compiled =
            priceBlocks(job, job.deviceOfRow(row), model, library);
        std::vector<PassPrice>& place = prices.places.emplace_back(memory);
        for (std::size_t graph = 0; graph < place.size(); ++graph) {
            PassPrice& price = place[graph];
            const auto charge = [&](Duty duty, Cost work = Cost::Kernels) {
                const Breakdown spent = pricer.priceOf(RoutineShelf::indexOf(graph, duty), work);
                add(price.spent, spent);
                return secondsOf(spent);
            };
            price.forwardSeconds = charge(Duty::Forward);
            price.recomputeSeconds = charge(Duty::Recompute, Cost::Recomputation);
            price.gradientSeconds = charge(splitsBackward ? Duty::InputGradient : Duty::Backward);
            price.weightSeconds = charge(Duty::WeightGradient);
            price.asCompiled = compiled[graph].pass;
        }
    }
    addLeast(prices.places);
    // The layers of an MLP differ in width.
    for (int graph = 0; graph < std::ssize(model.graphs); ++graph) {
        for (const Instruction& send :
             library.block(graph, 0).routines[Duty::SendActivation].instructions) {
            const auto& transfer = std::get<Transfer>(send.action);
            if (!prices.activation || transfer.buffer.bytes() < prices.activation->buffer.bytes()) {
                prices.activation = transfer;
            }
        }
    }
    return prices;
}

StatePrices priceStates(const Job& job, std::span<const int> rows) {
    const Program program{job.mesh, buildTrainableModel(job, false)};
    const std::int64_t zero = job.plan.sharding.zero;
    const Sharing sharing = sharingOf(job.mesh, 0, zero > 0, false);
    RoutineShelf shelf(job);
    StatePrices prices;
    std::vector<StatePrice> memory;
    for (const Graph& graph : program.model.graphs) {
        const BlockRoutines state = lowerState(graph, sharing, job.plan);
        shelf.add(state);
        prices.overlaps = state.routines[Duty::ReduceGradients].stream != Stream::Compute;
        memory.push_back(memoryOf(job, program, state, sharing));
    }
    // The first block is tied across the whole pipeline, and no other across less than its middle.
    const int pp = job.mesh.rowCount();
    RoutinePricer outermost(job, shelf.program(), 0);
    RoutinePricer innermost(job, shelf.program(), std::max(0, pp / 2 - 1));
    for (const int row : rows) {
        RoutinePricer pricer(job, shelf.program(), row);
        std::vector<StatePrice>& place = prices.places.emplace_back(memory);
        for (std::size_t graph = 0; graph < place.size(); ++graph) {
            const auto secondsOn = [&](RoutinePricer& rank, Duty duty) {
                return rank.secondsOfRoutine(RoutineShelf::indexOf(graph, duty));
            };
            StatePrice& price = place[graph];
            price.gatherSeconds = secondsOn(pricer, Duty::GatherWeights);
            price.clearSeconds = secondsOn(pricer, Duty::ClearGradients);
            price.openSeconds = secondsOn(pricer, Duty::OpenGradients);
            price.scatterSeconds = secondsOn(pricer, Duty::ScatterGradients);
            price.reduceSeconds = secondsOn(pricer, Duty::ReduceGradients);
            price.updateSeconds = secondsOn(pricer, Duty::Update);
            if (pp > 1) {
                price.tieSeconds =
                    secondsOn(graph == 0 ? outermost : innermost, Duty::TieGradients);
            }
        }
    }
    addLeast(prices.places);
    return prices;
}

} // namespace weft::search
