#include "core/base/files.h"
#include "runtime/remote/placement.h"
#include "runtime/remote/slurm.h"
#include "tests/readers/format.h"

#include <fmt/core.h>

namespace weft::readers::slurm_output {
namespace {

/// As sinfo's, and as squeue's.
std::string read(const std::filesystem::path& file) {
    const std::string listing = readText(file, 64 << 20);
    const remote::QueueState queue = remote::queueStateIn(listing, "42");
    std::string digest = fmt::format("{} {} {}\n", queue.state, queue.reason, isOver(queue));
    const remote::Survey survey{.kind = remote::TargetKind::Slurm,
                                .hosts = remote::nodesIn(listing, {})};
    for (const remote::SurveyedHost& node : survey.hosts) {
        digest += fmt::format("{}: {}\n", node.name, remote::describe(node));
    }
    for (const Venue venue : {Venue::Cpu, Venue::Gpu}) {
        if (Diagnostics problems; !survey.hosts.empty()) {
            digest += fmt::format("{} ", placeRanks(16, 8, venue, survey, problems).size());
        }
    }
    return digest;
}

std::string sample(std::int64_t nodes) {
    std::string listing = "job|PENDING|Resources\nold|gpu*|64|1|drng|(null)\n";
    for (std::int64_t node = 0; node < nodes; ++node) {
        listing += fmt::format("node{0}|gpu*|128|1031000|mix|gpu:h100:8(S:0-1),shard:32\n"
                               "node{0}|debug|128|1031000|mix|gpu:8\n",
                               node);
    }
    return listing;
}

void writeGpus(const std::filesystem::path& file) {
    std::string listing;
    for (int node = 0; node < 2000; ++node) {
        listing += fmt::format("node{}|gpu*|1|1|idle|gpu:99999999999\n", node);
    }
    writeFile(file, listing);
}

Format describe() {
    return {.name = "slurm_output",
            .fileName = "listing.txt",
            .read = read,
            .sample = sample,
            .usualCount = 2000,
            .excesses = {{"GPUs", writeGpus, "limit of 1,048,576 nodes and GPUs"}}};
}

const Listed kListed(describe);

} // namespace
} // namespace weft::readers::slurm_output
