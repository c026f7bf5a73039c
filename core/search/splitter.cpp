#include "core/search/splitter.h"

#include "core/plan/stack_profile.h"
#include "core/program/lowering.h"
#include "core/schedule/named.h"
#include "core/schedule/partition.h"

#include <algorithm>

namespace weft::search {
namespace {

constexpr int kMostAttempts = 32;

std::vector<int> rowsOfStages(const Settings& settings) {
    return ranksOfStages(settings.order.schedule, {settings.mesh.pp, 1, settings.order.chunks});
}

} // namespace

std::shared_ptr<const Split> Splitter::firstOf(const Settings& settings) {
    const Space& space = m_prices.space();
    if (!space.pins().stages.layers.empty()) {
        return std::make_shared<Split>(Split{space.pins().stages});
    }
    return profileOf(space.plan().stack).balancesStages ? fastestWithin(settings, {}, 0)
                                                        : evenOf(settings);
}

std::shared_ptr<const Split> Splitter::evenOf(const Settings& settings) {
    std::shared_ptr<const Split>& split = m_even[settings.stages()];
    if (std::optional<Job> job = split ? std::nullopt : m_prices.space().jobOf(settings)) {
        job->chunks = settings.order.chunks;
        const Lowering lowering(*job);
        split = std::make_shared<Split>(Split{{lowering.layout().firstChoice().layers}});
    }
    return split;
}

std::shared_ptr<const Split> Splitter::fastestWithin(const Settings& settings,
                                                     std::vector<std::int64_t> mostLayers,
                                                     int attempt) {
    const Space& space = m_prices.space();
    const PassPrices* passes = m_prices.passesOf(settings, space.splitsBackward(settings.order));
    if (passes == nullptr) {
        return nullptr;
    }
    std::vector<int> places = rowsOfStages(settings);
    const Footprint& footprint = m_prices.footprintOf(settings.mesh);
    for (int& place : places) {
        place = space.cluster().nodeDevices.empty() ? 0 : footprint.placeOfRow[place];
    }
    const auto [entry, isNew] = m_fastest.try_emplace({passes, places, mostLayers});
    if (!isNew) {
        return entry->second;
    }
    const std::vector<Block>& blocks = m_prices.blocks();
    const auto secondsAt = [&](int place) {
        double seconds = 0;
        for (const Block& block : blocks) {
            seconds += pricesAt(passes->places, place)[block.graph].asCompiled.roundTrip();
        }
        return seconds;
    };
    PartitionProblem problem = layersToSplit(blocks, [&](int graph) {
        return pricesAt(passes->places, places.front())[graph].asCompiled;
    });
    for (std::size_t stage = 0; stage < places.size(); ++stage) {
        const bool isAsFirst = places[stage] == places.front();
        problem.stages.push_back(
            {isAsFirst ? 1 : secondsAt(places.front()) / secondsAt(places[stage]),
             static_cast<double>(mostLayers.empty() ? space.model().layers : mostLayers[stage])});
    }
    if (std::optional<std::vector<std::int64_t>> layers = partitionLayers(problem)) {
        entry->second =
            std::make_shared<Split>(Split{{std::move(*layers)}, std::move(mostLayers), attempt});
    }
    return entry->second;
}

std::shared_ptr<const Split> Splitter::lighterThan(const Split& split, const Settings& settings,
                                                   std::span<const double> bytes) {
    const Space& space = m_prices.space();
    if (!profileOf(space.plan().stack).balancesStages || !space.pins().stages.layers.empty() ||
        split.attempt + 1 >= kMostAttempts) {
        return nullptr;
    }
    const std::vector<std::int64_t>& layers = split.choices.layers;
    const int pp = settings.mesh.pp;
    std::vector<int> longest(pp, -1);
    const std::vector<int> rows = rowsOfStages(settings);
    const bool isTwoWay = traitsOf(settings.order.schedule).isTwoWay;
    for (int stage = 0; stage < std::ssize(layers); ++stage) {
        for (const int row : {rows[stage], isTwoWay ? pp - 1 - rows[stage] : rows[stage]}) {
            longest[row] =
                longest[row] < 0 || layers[stage] > layers[longest[row]] ? stage : longest[row];
        }
    }
    std::vector<std::int64_t> mostLayers = split.mostLayers;
    mostLayers.resize(layers.size(), space.model().layers);
    const std::vector<double>& capacities = m_prices.footprintOf(settings.mesh).capacityBytes;
    bool hasRoom = false;
    for (int row = 0; row < pp; ++row) {
        const double excessShare = 1 - capacities[row] / bytes[row];
        if (excessShare <= 0) {
            hasRoom = true;
            continue;
        }
        const int stage = longest[row];
        const auto shed =
            static_cast<std::int64_t>(excessShare * static_cast<double>(layers[stage]));
        mostLayers[stage] =
            std::min(mostLayers[stage], layers[stage] - std::max<std::int64_t>(1, shed));
    }
    return hasRoom ? fastestWithin(settings, std::move(mostLayers), split.attempt + 1) : nullptr;
}

} // namespace weft::search
