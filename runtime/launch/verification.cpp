#include "runtime/launch/verification.h"

#include "core/model/safetensors.h"
#include "core/program/compile.h"
#include "core/program/held_parameters.h"
#include "core/trace/run_record.h"
#include "runtime/launch/launch.h"
#include "runtime/launch/scratch_folder.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

namespace weft {
namespace {

struct Tolerances {
    double loss = 0;
    double firstGradient = 0;
    double laterGradient = 0;
};

/// Two layouts add the same numbers in different orders, and so differ by rounding alone at the
/// first step. Later steps start from weights that differ by more: Adam divides by the size of
/// each gradient, and so magnifies the rounding of the small ones.
Tolerances tolerancesFor(const Plan& plan) {
    // An activation in int8 has as many bits as one in bf16, and as readily takes the next level.
    const Precision precision =
        plan.quantization.activations ? Precision::BFloat16 : plan.training.precision;
    if (precision == Precision::Float32) {
        return {1e-5, 1e-4, 1e-3};
    }
    // A gradient has been through a dozen roundings a layer, and a loss averages its own away.
    const double roundoff = precision == Precision::BFloat16 ? 0x1p-8 : 0x1p-11;
    return {roundoff, 16 * roundoff, 64 * roundoff};
}

/// A skipped step has no gradients to compare, so the scale is held where none should overflow.
Job withSafeLossScale(Job job) {
    if (const std::optional<LossScaling> scaling = lossScalingOf(job.plan.training)) {
        const auto onePerToken =
            static_cast<double>(std::bit_floor<std::uint64_t>(job.tokensPerStep()));
        job.plan.training.initialLossScale = std::min(scaling->initial, 16 * onePerToken);
        job.plan.training.minimumLossScale = job.plan.training.initialLossScale;
        job.plan.training.lossScaleWindow = job.plan.training.steps;
    }
    return job;
}

/// Only training is compared, and a pass over held-out data may take far longer than that.
Job withoutValidation(Job job) {
    job.plan.data.validation.reset();
    job.plan.training.validateEvery.reset();
    job.plan.training.validationBatches.reset();
    return job;
}

std::pair<Job, Program> onOneRank(const Job& job, const Host& host,
                                  const Destination& destination) {
    Plan plan = job.plan;
    plan.mesh = {};
    plan.cluster = {};
    plan.pipeline = {};
    plan.sharding = {};
    plan.training.recompute = Recompute::None;
    Diagnostics diagnostics;
    const std::optional<Job> single = resolve(plan, host, diagnostics);
    const std::optional<Program> program = single ? compile(*single, diagnostics) : std::nullopt;
    if (program) {
        preflight(*single, *program, host, destination, diagnostics);
    }
    if (diagnostics.hasErrors()) {
        const Diagnostic& first = diagnostics.firstError();
        throw InputError("on one rank, " + first.message, first.remedy);
    }
    return {*single, *program};
}

RunRecord runToEnd(const Job& job, const Program& program, const RunFolder& folder,
                   const Supervision& supervision) {
    createRunFolder(job, program, folder);
    if (const RunOutline run = supervise(folder, supervision); run.status != RunStatus::Finished) {
        throw std::runtime_error(run.reason);
    }
    return readRun(folder);
}

std::vector<float> valuesOf(const StoredTensor& tensor) {
    std::vector<float> values(tensor.shape[0] * tensor.shape[1]);
    tensor.read(0, values);
    return values;
}

double relative(double difference, double size) {
    return difference == 0 ? 0 : difference / size;
}

double normOf(const std::vector<float>& values) {
    double sum = 0;
    for (const double value : values) {
        sum += value * value;
    }
    return std::sqrt(sum);
}

/// A rank's shard of `whole`, with zeros for padding.
std::vector<float> shardOf(const std::vector<float>& whole, const Parameter& parameter,
                           const Mesh& mesh, int rank) {
    const Shape local = localShape(parameter.type, mesh.sizes());
    std::vector<float> shard(local.elements());
    for (const ShardBlock& block : shardMap(parameter, mesh.sizes(), mesh.coordinates(rank))) {
        for (std::int64_t row = 0; row < block.extent.rows; ++row) {
            std::copy_n(
                &whole[(block.globalOrigin.rows + row) * parameter.type.shape.columns +
                       block.globalOrigin.columns],
                block.extent.columns,
                &shard[(block.localOrigin.rows + row) * local.columns + block.localOrigin.columns]);
        }
    }
    return shard;
}

/// Calls `visit(rank, held, snapshot)` for each parameter on each rank that updates some of it.
void forEachShard(const Program& program, const RunFolder& folder, std::int64_t step, auto visit) {
    for (int rank = 0; rank < program.mesh.rankCount(); ++rank) {
        const StoredTensors snapshot = openSafetensors(folder.snapshot(rank, step));
        for (const HeldParameter& held : heldParameters(program, rank)) {
            if (held.ownGradients.count > 0) {
                visit(rank, held, snapshot);
            }
        }
    }
}

/// A reward model's last bias adds the same to both scores of a pair. Its gradient is therefore 0
/// but for rounding, and is measured against that of its gain.
std::string yardstickOf(const HeldParameter& held, const ObjectivePlan& objective) {
    const bool cancels = objective.is(Objective::Reward) && held.owner.kind == BlockKind::FinalNorm;
    return (cancels ? held.owner.prefix + "weight" : held.name()) + ".grad";
}

/// Each error is a distance from one rank's gradient, over the norm of all of that.
Difference compareGradients(const Job& job, const Program& program, const RunFolder& planned,
                            const RunFolder& single, std::int64_t step, double tolerance) {
    Difference difference{fmt::format("gradients of step {}", step), tolerance};
    const StoredTensors expected = openSafetensors(single.snapshot(0, step));
    std::map<std::string, std::int64_t> elementsSeen;
    forEachShard(
        program, planned, step,
        [&](int rank, const HeldParameter& held, const StoredTensors& snapshot) {
            const std::string key = held.name() + ".grad";
            const std::vector<float> whole = valuesOf(expected.at(key));
            const std::vector<float> shard = shardOf(whole, held.parameter, program.mesh, rank);
            std::vector<float> errors = valuesOf(snapshot.at(key));
            std::transform(errors.begin(), errors.end(), shard.begin() + held.ownGradients.first,
                           errors.begin(), std::minus{});
            const std::string yardstick = yardstickOf(held, job.plan.objective);
            const double size = normOf(yardstick == key ? whole : valuesOf(expected.at(yardstick)));
            difference.include(relative(normOf(errors), size),
                               fmt::format("{} on rank {}", held.name(), rank));
            elementsSeen[key] += held.ownGradients.count;
        });
    for (const auto& [key, tensor] : expected) {
        if (key.ends_with(".grad") && elementsSeen[key] < tensor.shape[1]) {
            difference.include(1, key + ", of which some is on no rank");
        }
    }
    return difference;
}

Difference compareCopies(const Program& program, const RunFolder& planned, std::int64_t step) {
    Difference difference{"copies of each weight"};
    // By name, by where the shard starts, and by where the rank's part of that does.
    std::map<std::tuple<std::string, std::int64_t, std::int64_t, std::int64_t>, StoredTensor>
        firstCopies;
    forEachShard(program, planned, step,
                 [&](int rank, const HeldParameter& held, const StoredTensors& snapshot) {
                     const Shape origin =
                         shardOrigin(held.parameter.type.layout, {1, 1}, program.mesh.sizes(),
                                     program.mesh.coordinates(rank));
                     const StoredTensor& ours = snapshot.at(held.name());
                     const auto [first, isNew] = firstCopies.try_emplace(
                         {held.name(), origin.rows, origin.columns, held.ownWeights.first}, ours);
                     if (!isNew) {
                         difference.include(valuesOf(ours) == valuesOf(first->second) ? 0 : 1,
                                            fmt::format("{} on rank {}", held.name(), rank));
                     }
                 });
    return difference;
}

std::vector<Difference> compareRuns(const Job& job, const Program& program, const Host& host,
                                    const std::filesystem::path& scratch, Supervision supervision,
                                    const Destination& reference) {
    supervision.takeSnapshots = true;
    Job plannedJob = withoutValidation(withSafeLossScale(job));
    plannedJob.plan.training.keepCheckpoints = 0;
    if (verifiableSteps(job.plan) < kVerifiedSteps) {
        // That limit is one on updates, so a step must have only one.
        plannedJob.plan.objective.epochs.reset();
    }
    const auto [singleJob, singleProgram] = onOneRank(plannedJob, host, reference);
    const RunFolder planned{scratch / "plan"};
    const RunFolder single{scratch / "one-rank"};
    const RunRecord ours = runToEnd(plannedJob, program, planned, supervision);
    supervision.destination = reference;
    const RunRecord theirs = runToEnd(singleJob, singleProgram, single, supervision);

    const Tolerances tolerances = tolerancesFor(job.plan);
    Difference losses{"losses", tolerances.loss};
    Difference norms{"gradient norms", tolerances.firstGradient};
    for (std::size_t index = 0; index < ours.steps.size(); ++index) {
        const StepFinished& a = ours.steps[index];
        const StepFinished& b = theirs.steps[index];
        const std::string where = fmt::format("step {}", a.step);
        // RLHF's loss is about 0: a mean of advantages, whose own size is 1.
        const double size = job.plan.objective.is(Objective::Rlhf) ? 1 : b.loss;
        losses.include(relative(std::abs(a.loss - b.loss), size), where);
        norms.include(relative(std::abs(a.gradientNorm - b.gradientNorm), b.gradientNorm), where);
    }
    std::vector differences{
        losses, norms,
        compareGradients(job, program, planned, single, 1, tolerances.firstGradient)};
    const std::int64_t lastStep = job.plan.training.steps;
    if (lastStep > 1) {
        differences.push_back(
            compareGradients(job, program, planned, single, lastStep, tolerances.laterGradient));
    }
    differences.push_back(compareCopies(program, planned, lastStep));
    return differences;
}

} // namespace

std::int64_t verifiableSteps(const Plan& plan) {
    if (plan.quantizedWeights() && !plan.adapter.isUsed()) {
        return 1;
    }
    return plan.optimizer.kind == OptimizerKind::AdamW8Bit ? 2 : kVerifiedSteps;
}

void Difference::include(double error, const std::string& at) {
    if (comparisons++ == 0 || error > worst || std::isnan(error)) {
        worst = error;
        where = at;
    }
}

std::vector<Difference> verifyAgainstOneRank(const Job& job, const Program& program,
                                             const Host& host, const Supervision& supervision,
                                             const Destination& reference) {
    if (program.rule != UpdateRule::Synchronous) {
        throw InputError(fmt::format("pipeline.schedule: {} does not train as one device does, so "
                                     "there is nothing to compare",
                                     nameOf(job.plan.pipeline.schedule)),
                         "Verify the plan with 1f1b, which has the same stages and passes.");
    }
    if (job.plan.objective.is(Objective::Rlhf) &&
        (job.plan.training.precision != Precision::Float32 || job.plan.quantization.activations)) {
        throw InputError("objective.kind: with fewer bits, rounding leads two layouts of rlhf to "
                         "draw different responses, so there is nothing to compare",
                         "Verify the plan in fp32, without quantised activations.");
    }
    if (job.plan.objective.epochs > 1 && verifiableSteps(job.plan) < kVerifiedSteps) {
        throw InputError("objective.epochs: with rounded weights or moments, two correct layouts "
                         "drift apart within a step of several updates",
                         "Verify the plan with one epoch.");
    }
    ScratchFolder scratch("weft-verify");
    try {
        return compareRuns(job, program, host, scratch.path(), supervision, reference);
    } catch (const std::runtime_error& error) {
        if (std::string_view(error.what()).find(scratch.path().string()) != std::string::npos) {
            scratch.keep();
        }
        throw;
    }
}

} // namespace weft
