#include "runtime/launch/preflight.h"

#include "core/base/units.h"
#include "core/model/initial_weights.h"
#include "runtime/data/byte_corpus.h"
#include "runtime/launch/launch.h"
#include "runtime/launch/manual.h"
#include "runtime/launch/programs.h"

#include <fmt/core.h>

namespace weft {
namespace {

constexpr int kMaxLocalRanks = 256;

void checkManual(const Job& job, Diagnostics& diagnostics) {
    const std::int64_t bytes = std::ssize(manualText());
    if (bytes <= job.plan.training.sequenceLength) {
        diagnostics.error("data.path",
                          fmt::format("without it the plan trains on Weft's manual, whose {} are "
                                      "fewer than one sample of {}",
                                      counted(bytes, "byte"),
                                      formatCount(job.plan.training.sequenceLength + 1)),
                          "Name a longer text, or lower training.seq_len.");
    }
    if (job.model.vocab <= UINT8_MAX) {
        diagnostics.error("model.vocab",
                          fmt::format("Weft's manual needs all 256 byte tokens, and there are {}",
                                      job.model.vocab),
                          "Raise it to 256, or name a text with smaller bytes as data.path.");
    }
}

void checkRoom(const Job& job, const Program& program, const Host& host, Diagnostics& diagnostics) {
    const int ranks = job.mesh.rankCount();
    if (ranks > kMaxLocalRanks) {
        diagnostics.error("mesh.dp",
                          fmt::format("{} are more than the {} that Weft starts on one machine",
                                      counted(ranks, "rank"), kMaxLocalRanks),
                          "Shrink the mesh to run it; any size can be simulated.");
        return;
    }
    std::int64_t bytes = 0;
    for (int rank = 0; rank < ranks; ++rank) {
        bytes += program.ofRank(rank).arenaBytes();
    }
    if (bytes > host.memoryBytes) {
        diagnostics.error("model",
                          fmt::format("the plan needs {} for {}, and this machine has {}",
                                      formatBytes(bytes), counted(ranks, "rank"),
                                      formatBytes(host.memoryBytes)),
                          "Shrink the model, or lower dp, micro_batch or seq_len.");
    }
}

} // namespace

void checkData(const Plan& plan, Diagnostics& diagnostics) {
    if (!plan.data.path) {
        return;
    }
    const bool knowsLength = !diagnostics.hasErrorIn("training.seq_len");
    Diagnostics reportedElsewhere;
    const std::optional<ModelShape> model = resolveModel(plan, reportedElsewhere);
    try {
        const ByteCorpus corpus(plan.locate(*plan.data.path),
                                knowsLength ? plan.training.sequenceLength : 1, std::nullopt);
        if (model) {
            corpus.checkFits(model->vocab);
        }
    } catch (const InputError& error) {
        diagnostics.error("data.path", error);
    }
}

void checkWeights(const Job& job, const Model& model, Diagnostics& diagnostics) {
    try {
        const InitialWeights checkedOnOpening(job, model);
    } catch (const InputError& error) {
        diagnostics.error("model.from", error);
    }
}

bool isOversubscribed(const Job& job, const Host& host) {
    return job.mesh.rankCount() * job.cluster.threadsPerRank > host.cores;
}

void adviseOnHost(const Job& job, const Host& host, Diagnostics& diagnostics) {
    if (isOversubscribed(job, host)) {
        const int threads = job.cluster.threadsPerRank;
        diagnostics.warning(
            threads > 1 ? "cluster.threads_per_rank" : "mesh",
            fmt::format("{}{} oversubscribe this machine's {}, so timings are affected",
                        counted(job.mesh.rankCount(), "rank"),
                        threads > 1 ? fmt::format(" with {} threads", threads) : "",
                        counted(host.cores, "core")),
            "The losses are unaffected. The prediction gives every thread a core.");
    }
    if (job.mesh.rankCount() > job.cluster.devicesPerNode) {
        diagnostics.note(
            "cluster.nodes",
            fmt::format("the ranks of all {} nodes run on this machine", job.cluster.nodes),
            "The prediction includes a network that the run does not cross.");
    }
}

void preflight(const Job& job, const Program& program, const Host& host, Diagnostics& diagnostics) {
    if (!job.cluster.device.isHostProcessor) {
        diagnostics.error("cluster.device",
                          fmt::format("this release simulates {} but trains on CPU ranks only",
                                      job.cluster.device.id),
                          "Set it to cpu, with a model that fits this machine.");
    } else {
        checkRoom(job, program, host, diagnostics);
        adviseOnHost(job, host, diagnostics);
    }
    if (const Precision precision = job.plan.training.precision; precision != Precision::Float32) {
        diagnostics.error(
            "training.precision",
            fmt::format("this release simulates {} but trains in fp32 only", nameOf(precision)),
            "Set it to fp32.");
    }
    checkWeights(job, program.model, diagnostics);
    checkData(job.plan, diagnostics);
    if (!job.plan.data.path) {
        checkManual(job, diagnostics);
    }
    try {
        findMpirun();
        findOwnProgram("weft-rank");
    } catch (const InputError& error) {
        diagnostics.error({}, error);
    }
}

} // namespace weft
