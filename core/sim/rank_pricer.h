#pragma once

#include "core/base/interval.h"
#include "core/program/program.h"
#include "core/sim/cost_model.h"

#include <map>

namespace weft {

/// Whether compute waits while a pipeline's transfer is sent.
bool blocksOnSends(Stack stack, int chunks);

/// Some stacks send a part from each tensor rank, and gather the parts at the other end.
int partsOf(const Transfer& transfer, const Job& job);

/// One call as it would run with no peer to wait for.
struct CallProfile {
    std::vector<Interval> instructions;
    double seconds = 0;
};

/// Traffic, on the slowest of the routes that it takes.
struct RoutedPrice {
    TrafficPrice price;
    Route route;
};

/// Prices the calls of one simulated rank, each routine once.
class RankPricer {
public:
    /// Traffic is charged the slowest of the routes that it takes from any of `ranks`.
    RankPricer(const Job& job, const DeviceSpec& device, const Program& program,
               std::vector<int> ranks)
        : m_job(job), m_device(device), m_program(program), m_ranks(std::move(ranks)) {}

    const DeviceSpec& device() const { return m_device; }

    /// Calls that take the same time share a profile, which stays where it is.
    const CallProfile& profileOf(const Call& call);
    /// For each call of a step, its own time and what the traffic beside it costs it.
    std::vector<double> secondsOf(const std::vector<Call>& calls);

    RoutedPrice priceOf(Conversion collective, double wholeBytes, Group group);
    RoutedPrice priceOf(const Transfer& transfer, int peer);

private:
    double secondsOf(const Instruction& instruction, int peer);
    const std::vector<Route>& routesOf(Group group);

    const Job& m_job;
    const DeviceSpec& m_device;
    const Program& m_program;
    std::vector<int> m_ranks;
    EnumArray<Group, std::vector<Route>> m_routes;
    std::map<std::pair<int, int>, CallProfile> m_profiles; ///< By routine and peer.
};

/// For the rank that stands for all of its stage. It meets every way in which their groups lie
/// across nodes.
RankPricer pricerOfStage(const Job& job, const Program& program, int rank);

} // namespace weft
