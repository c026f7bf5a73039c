#include "core/calibration/probes.h"

#include "core/program/compile.h"
#include "core/sim/simulator.h"

#include <algorithm>
#include <numeric>

namespace weft {
namespace {

constexpr std::int64_t kShortestSequence = 64;

/// What a probe may cost.
struct Allowance {
    double stepSeconds = 0;
    std::int64_t weightBytes = 0; ///< Drawing them takes the host far longer than a step.
};

bool isAffordable(const Probe& probe, const Station& station, const Allowance& allowance,
                  const Host& host) {
    const std::optional<CompiledProbe> compiled = compileProbe(probe, host);
    const auto fits = [&](const RankProgram& rank) {
        return rank.arenaBytes() <= station.memoryBytes &&
               rank.plannedBytes[MemoryCategory::Weights] <= allowance.weightBytes;
    };
    return compiled && std::ranges::all_of(compiled->program.ranks, fits) &&
           simulate(compiled->job, compiled->program).stepSeconds <= allowance.stepSeconds;
}

/// On the station's one node, as Weft trains it, and with no data of the user's.
Plan stationed(Plan plan, const Job& job, const Station& station) {
    plan.cluster.device = job.plan.cluster.firstDevice();
    plan.cluster.nodeDevices.reset();
    plan.cluster.nodes = 1;
    plan.cluster.devicesPerNode = station.ranks;
    if (job.cluster.device.isHostProcessor) {
        plan.cluster.threadsPerRank = station.threads;
    }
    plan.stack = Stack::Weft;
    plan.calibration = {};
    plan.training.attention = AttentionKind::Flash;
    plan.pipeline.streamPerMicrobatch = false;
    plan.data = {};
    plan.objective = {};
    if (plan.model.family != Family::Mlp) {
        plan.data.path = kProbeCorpus;
    }
    return plan;
}

void setBatch(Plan& plan, std::int64_t microbatches) {
    plan.training.globalBatch = plan.mesh.dp * plan.training.microBatch * microbatches;
}

/// With replicas in place of stages, and as much of its tp and ep as there is room for.
Plan flattened(Plan plan, const Job& job, int ranks) {
    plan.training.sequenceLength /= plan.mesh.cp;
    const std::int64_t tp = std::gcd<std::int64_t>(plan.mesh.tp, ranks);
    plan.mesh = {.dp = ranks / tp, .tp = tp, .ep = std::gcd(plan.mesh.ep, ranks / tp)};
    plan.pipeline = {};
    if (tp == 1) {
        plan.sharding = {.zero = plan.sharding.zero};
    }
    setBatch(plan, std::min(job.microbatches, 2));
    return plan;
}

/// False once there is no more to take off.
bool halveTokens(Plan& plan) {
    TrainingPlan& training = plan.training;
    if (training.microBatch > 1) {
        training.microBatch /= 2;
    } else if (training.sequenceLength >= 2 * kShortestSequence) {
        training.sequenceLength /= 2;
    } else {
        return false;
    }
    return true;
}

bool shrinkStandIn(Probe& probe) {
    constexpr std::int64_t kSmallVocabulary = 4096;
    if (probe.mostLayers > 1) {
        probe.mostLayers /= 2;
    } else if (probe.mostVocabulary > kSmallVocabulary) {
        probe.mostVocabulary = std::max(kSmallVocabulary, probe.mostVocabulary / 4);
    } else if (!halveTokens(probe.plan)) {
        return false;
    }
    setBatch(probe.plan, 1);
    return true;
}

/// A likely edit. Its width and tokens are counted in halves of the plan's.
struct Variation {
    Family family = Family::Llama;
    int widthHalves = 2;
    int tokenHalves = 2;
    bool hasOtherPrecision = false;
    bool splitsTensors = false;
    std::int64_t zero = 0;
};

constexpr Variation kVariations[] = {
    {.family = Family::Llama, .splitsTensors = true},
    {.family = Family::Gpt2},
    {.family = Family::Llama, .widthHalves = 4, .zero = 3},
    {.family = Family::Gpt2, .widthHalves = 1, .tokenHalves = 1, .splitsTensors = true},
    {.family = Family::GptNeoX, .tokenHalves = 4, .zero = 1},
    {.family = Family::Mixtral},
    {.family = Family::Mlp},
    {.family = Family::Llama, .hasOtherPrecision = true},
    {.family = Family::Gpt2, .hasOtherPrecision = true, .splitsTensors = true},
};

/// `heads` are even, so that two ranks can share them.
ModelPlan variedModel(Family family, std::int64_t heads, std::int64_t headDim) {
    const std::int64_t hidden = heads * headDim;
    if (family == Family::Mlp) {
        return {.family = family, .widths = std::vector{hidden, 4 * hidden, hidden}};
    }
    const bool isGated = family == Family::Llama || family == Family::Mixtral;
    ModelPlan model{.family = family, .layers = 2, .hidden = hidden, .heads = heads};
    model.ffnHidden = hidden * (isGated ? 3 : 4);
    if (family == Family::Mixtral) {
        model.ffnHidden = 2 * hidden;
        model.experts = 4;
        model.topK = 2;
    }
    return model;
}

/// With `shrinkings` halvings, of its tokens and its width in turn.
Probe variedProbe(const Job& job, const Station& station, const Variation& variation,
                  int shrinkings) {
    constexpr std::int64_t kUsualHeadDim = 32;
    constexpr std::int64_t kHeadDimUnit = 8;
    const bool isOfTokens = job.model.family != Family::Mlp;
    const std::int64_t headDim =
        isOfTokens ? (job.model.headDim + kHeadDimUnit - 1) / kHeadDimUnit * kHeadDimUnit
                   : kUsualHeadDim;
    const std::int64_t width = (job.model.hidden * variation.widthHalves / 2) >> (shrinkings / 2);
    const std::int64_t heads = 2 * std::max<std::int64_t>(1, width / headDim / 2);
    Plan plan{.model = variedModel(variation.family, heads, headDim), .cluster = job.plan.cluster};
    plan.folder = job.plan.folder;

    const TrainingPlan& own = job.plan.training;
    const std::int64_t length = isOfTokens ? own.sequenceLength : kShortestSequence;
    const std::int64_t tokens = std::max<std::int64_t>(
        2, ((isOfTokens ? length : 1) * own.microBatch * variation.tokenHalves / 2) >>
               ((shrinkings + 1) / 2));
    if (variation.family == Family::Mlp) {
        plan.training.microBatch = tokens;
    } else {
        plan.training.sequenceLength =
            std::clamp<std::int64_t>(length * variation.tokenHalves / 2, 1, tokens);
        plan.training.microBatch = tokens / plan.training.sequenceLength;
    }
    const Precision other =
        own.precision == Precision::Float32 ? Precision::BFloat16 : Precision::Float32;
    plan.training.precision = variation.hasOtherPrecision ? other : own.precision;
    plan.mesh.tp = variation.splitsTensors && station.ranks % 2 == 0 ? 2 : 1;
    plan.mesh.dp = station.ranks / plan.mesh.tp;
    plan.sharding.zero = variation.zero;
    setBatch(plan, 2);
    return {stationed(plan, job, station)};
}

bool hasOnlyOwnKernels(const Program& program) {
    for (const Routine& routine : program.routines) {
        for (const Instruction& instruction : routine.instructions) {
            const auto* kernel = std::get_if<Kernel>(&instruction.action);
            if (kernel != nullptr && !hasKernel(kernel->kind)) {
                return false;
            }
        }
    }
    return true;
}

} // namespace

std::optional<CompiledProbe> compileProbe(const Probe& probe, const Host& host) {
    Diagnostics diagnostics;
    std::optional<Job> job = resolve(probe.plan, host, diagnostics);
    if (!job) {
        return std::nullopt;
    }
    job->weightsFolder.reset();
    if (probe.mostLayers > 0 && job->model.family != Family::Mlp) {
        job->model.layers = std::min(job->model.layers, probe.mostLayers);
        job->model.vocab = std::min(job->model.vocab, probe.mostVocabulary);
    }
    std::optional<Program> program = compile(*job, diagnostics);
    if (!program || program->rule != UpdateRule::Synchronous || !hasOnlyOwnKernels(*program)) {
        return std::nullopt;
    }
    return CompiledProbe{std::move(*job), std::move(*program)};
}

std::optional<OwnProbe> probeOfPlan(const Job& job, const Station& station, double seconds,
                                    const Host& host) {
    constexpr int kFewestSteps = 4;
    const Allowance allowance{seconds / kFewestSteps, std::int64_t{512} << 20};
    Probe probe{.plan = stationed(job.plan, job, station), .seconds = seconds};
    if (job.mesh.rankCount() == station.ranks && isAffordable(probe, station, allowance, host)) {
        return OwnProbe{probe, job.plan.objective.is(Objective::NextToken)};
    }
    probe = {flattened(probe.plan, job, station.ranks), 4, job.model.vocab, seconds};
    while (!isAffordable(probe, station, allowance, host)) {
        if (!shrinkStandIn(probe)) {
            return std::nullopt;
        }
    }
    return OwnProbe{probe};
}

std::vector<Probe> probesAround(const Job& job, const Station& station, double seconds,
                                const Host& host) {
    constexpr int kMostShrinkings = 24;
    constexpr int kFewestSteps = 6;
    const double secondsEach = seconds / std::size(kVariations);
    const Allowance allowance{secondsEach / kFewestSteps, std::int64_t{64} << 20};
    std::vector<Probe> probes;
    for (const Variation& variation : kVariations) {
        Probe probe = variedProbe(job, station, variation, 0);
        for (int shrinkings = 1;
             shrinkings <= kMostShrinkings && !isAffordable(probe, station, allowance, host);
             ++shrinkings) {
            probe = variedProbe(job, station, variation, shrinkings);
        }
        probe.seconds = secondsEach;
        if (compileProbe(probe, host)) {
            probes.push_back(std::move(probe));
        }
    }
    return probes;
}

} // namespace weft
