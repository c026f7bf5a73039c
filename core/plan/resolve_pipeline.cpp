#include "core/plan/resolve_pipeline.h"

#include "core/base/units.h"
#include "core/base/words.h"
#include "core/plan/ranges.h"
#include "core/plan/schedule_edits.h"
#include "core/schedule/formats/torch_csv.h"
#include "core/schedule/named.h"

#include <fmt/format.h>

#include <numeric>
#include <set>

namespace weft {
namespace {

constexpr std::string_view kSchedule = "pipeline.schedule";

std::string_view rowsField(const Plan& plan) {
    return plan.mesh.stageDevices ? "mesh.stage_devices" : "mesh.pp";
}

/// "mesh.pp is 4".
std::string describeRows(const Plan& plan) {
    return fmt::format("{} {} {}", rowsField(plan), plan.mesh.stageDevices ? "lists" : "is",
                       plan.mesh.rows());
}

void checkStages(const Plan& plan, std::int64_t stages, const ModelShape& model,
                 Diagnostics& diagnostics) {
    const std::int64_t layers = model.layers;
    const std::int64_t pp = plan.mesh.rows();
    if (!plan.pipeline.layersPerStage) {
        if (layers > 0 && stages > layers && stages == pp) {
            diagnostics.error(
                rowsField(plan),
                fmt::format("{} stages are more than the model's {}", pp, counted(layers, "layer")),
                fmt::format("Use at most {}, or add layers.", counted(layers, "stage")));
        } else if (layers > 0 && stages > layers) {
            diagnostics.error(plan.pipeline.chunks ? "pipeline.chunks" : kSchedule,
                              fmt::format("{} on {} makes {} stages, more than the model's {}",
                                          nameOf(plan.pipeline.schedule), counted(pp, "rank"),
                                          stages, counted(layers, "layer")),
                              "Use fewer chunks or pipeline ranks, or add layers.");
        }
        return;
    }
    constexpr std::string_view kField = "pipeline.layers_per_stage";
    const std::vector<std::int64_t>& split = *plan.pipeline.layersPerStage;
    if (std::ssize(split) != stages) {
        diagnostics.error(
            kField,
            fmt::format(
                "{} listed, and {}{}", counted(std::ssize(split), "stage"), describeRows(plan),
                stages == pp ? "" : fmt::format(" with {} in all", counted(stages, "stage"))),
            "List one count for each stage, or remove the key to balance them automatically.");
    }
    if (const std::int64_t placed = std::reduce(split.begin(), split.end());
        layers > 0 && placed != layers) {
        diagnostics.error(kField,
                          fmt::format("the stages hold {}, and the model has {}",
                                      counted(placed, "layer"), layers),
                          fmt::format("Make the counts add up to {}, or remove the key to balance "
                                      "them automatically.",
                                      layers));
    }
    const std::size_t ends = model.family == Family::Mlp ? 0 : 1;
    for (std::size_t stage = ends; stage + ends < split.size(); ++stage) {
        if (split[stage] == 0) {
            diagnostics.error(
                kField, fmt::format("stage {} has no layer", stage),
                "Only a transformer's first and last stages, which hold the embedding and the "
                "loss, can do without one.");
            break;
        }
    }
}

void checkRecomputePerStage(const PipelinePlan& pipeline, Diagnostics& diagnostics) {
    const std::int64_t listed = std::ssize(*pipeline.recomputePerStage);
    const std::int64_t stages = pipeline.layersPerStage ? std::ssize(*pipeline.layersPerStage) : 0;
    if (listed != stages) {
        diagnostics.error("pipeline.recompute_per_stage",
                          fmt::format("{} listed, and pipeline.layers_per_stage lists {}",
                                      counted(listed, "stage"), stages),
                          "List the same stages in both, or remove the key.");
    }
}

void checkSize(const Plan& plan, const PipelineSize& size, Diagnostics& diagnostics) {
    const std::optional<SizeFault> fault = findSizeFault(plan.pipeline.schedule, size);
    if (!fault) {
        return;
    }
    if (fault->part == SizeFault::Part::Chunks) {
        diagnostics.error("pipeline.chunks", fault->message, "Remove the key.");
    } else if (fault->part == SizeFault::Part::Ranks) {
        diagnostics.error(
            rowsField(plan), fault->message,
            fmt::format("Use {}{}.", fault->nearest, plan.mesh.stageDevices ? " stages" : ""));
    } else if (size.microbatches > 0) {
        diagnostics.error(
            "training.global_batch", fault->message,
            fmt::format("Use {}, which makes {}.",
                        fault->nearest * plan.mesh.abreast() * plan.training.microBatch,
                        fault->nearest));
    }
}

/// Copies of a weight add up their gradients with the rank that is as far from the other end.
void requireMirroredCopies(const ScheduleTable& table, bool tiesEmbeddings) {
    std::vector<std::set<int>> holders(table.stages);
    for (int rank = 0; rank < table.ranks(); ++rank) {
        for (const int stage : stagesIn(table.rows[rank])) {
            holders[stage].insert(rank);
        }
    }
    const auto require = [&](const std::set<int>& ranks, const std::string& what) {
        if (ranks.size() > 2 ||
            (ranks.size() == 2 && *ranks.begin() + *ranks.rbegin() != table.ranks() - 1)) {
            throw InputError(
                fmt::format("{} is on pipeline ranks {}", what, fmt::join(ranks, ", ")),
                "Keep it on one rank, or on two that are equally far from the two ends.");
        }
    };
    for (int stage = 0; stage < table.stages; ++stage) {
        require(holders[stage], fmt::format("stage {}", stage));
    }
    if (tiesEmbeddings) {
        holders.front().insert(holders.back().begin(), holders.back().end());
        require(holders.front(), "the tied embedding");
    }
}

std::optional<ScheduleTable> readCustomTable(const Plan& plan, const ModelShape& model,
                                             std::int64_t microbatches, Diagnostics& diagnostics) {
    const PipelinePlan& pipeline = plan.pipeline;
    if (pipeline.order.has_value() == pipeline.orderFile.has_value()) {
        diagnostics.error("pipeline.order",
                          "a custom schedule needs either this or pipeline.order_file",
                          R"(Give one of the two, such as ["0F0 0B0", "1F0 1B0"].)");
        return std::nullopt;
    }
    for (std::size_t rank = 0; pipeline.order && rank < pipeline.order->size(); ++rank) {
        if (normalised((*pipeline.order)[rank]).empty()) {
            diagnostics.error("pipeline.order", fmt::format("pipeline rank {} has no cells", rank),
                              "Give it a stage, or remove its line and lower mesh.pp.");
            return std::nullopt;
        }
    }
    if (pipeline.chunks) {
        diagnostics.warning("pipeline.chunks", "a custom table places its own stages",
                            "Remove the key.");
    }
    const std::string_view field = pipeline.order ? "pipeline.order" : "pipeline.order_file";
    try {
        ScheduleTable table = pipeline.order ? parseTable(*pipeline.order)
                                             : readTorchCsv(plan.locate(*pipeline.orderFile));
        requireMirroredCopies(table, model.tiedEmbeddings);
        if (table.ranks() != plan.mesh.rows()) {
            diagnostics.error(
                field,
                fmt::format("the table has {}, and {}", counted(table.ranks(), "row"),
                            describeRows(plan)),
                fmt::format("Set mesh.pp to {}, or choose a named schedule.", table.ranks()));
        }
        if (microbatches > 0 && table.microbatches != microbatches) {
            diagnostics.error(
                field,
                fmt::format("the table has {}, and the batch makes {}",
                            counted(table.microbatches, "microbatch", "microbatches"),
                            microbatches),
                fmt::format("Set training.global_batch to {}, or choose a named schedule.",
                            table.microbatches * plan.mesh.abreast() * plan.training.microBatch));
        }
        return table;
    } catch (const InputError& error) {
        diagnostics.error(field, error);
        return std::nullopt;
    }
}

void checkTokenSlices(const Plan& plan, Diagnostics& diagnostics) {
    if (plan.training.microBatch > 1) {
        diagnostics.note("training.micro_batch",
                         fmt::format("terapipe slices one sequence at a time, so each of the {} is "
                                     "a microbatch of its own",
                                     plan.training.microBatch),
                         "Set it to 1, which trains the same.");
    }
    const auto& slices = plan.pipeline.tokenSlices;
    if (const std::int64_t tokens = slices ? std::reduce(slices->begin(), slices->end()) : 0;
        slices &&
        (tokens != plan.training.sequenceLength || std::ssize(*slices) > kMaxTokenSlices)) {
        diagnostics.error(
            "pipeline.token_slices",
            fmt::format("{} hold {}, and seq_len is {}", counted(std::ssize(*slices), "slice"),
                        counted(tokens, "token"), plan.training.sequenceLength),
            fmt::format("Make up to {} slices add up to it, or remove the key.", kMaxTokenSlices));
    }
}

/// The stages of an asynchronous pipeline never meet, so nothing can depend on all of them.
void checkAsynchronous(const Plan& plan, const ModelShape& model, std::int64_t microbatches,
                       Diagnostics& diagnostics) {
    const std::string_view name = nameOf(plan.pipeline.schedule);
    diagnostics.warning(
        kSchedule, fmt::format("{} changes the maths: it does not train as one device does", name),
        std::string(describe(traitsOf(plan.pipeline.schedule).rule)));
    if (plan.training.precision == Precision::Float16) {
        diagnostics.error(
            "training.precision",
            fmt::format("the stages of {} cannot agree to skip an update that overflows in fp16",
                        name),
            "Use bf16.");
    }
    if (model.tiedEmbeddings && plan.mesh.rows() > 1) {
        diagnostics.warning("model.tied_embeddings",
                            fmt::format("the two ends of {} share the embedding, so at each update "
                                        "the last stage waits for the first",
                                        name),
                            "Set it to false, to keep the pipeline full.");
    }
    if (plan.optimizer.clipNorm > 0) {
        diagnostics.warning(
            "optimizer.clip_norm",
            fmt::format(
                "no stage of {} knows the global norm when it updates, so nothing is clipped",
                name),
            "Set it to 0.");
    }
    const std::int64_t every = plan.pipeline.updateEvery.value_or(1);
    if (plan.pipeline.schedule == ScheduleKind::AmpNet && microbatches % every != 0) {
        diagnostics.error(
            "pipeline.update_every",
            fmt::format("{} does not divide the step's {} microbatches", every, microbatches),
            fmt::format("Use {}, or change training.global_batch.", std::gcd(every, microbatches)));
    }
}

void warnOfIdleKeys(const Plan& plan, Diagnostics& diagnostics) {
    for (const Field& field : planFields()) {
        const std::optional<ScheduleKind> reader = soleReaderOf(field.path);
        if (reader && plan.pipeline.schedule != reader && field.isGivenIn(plan)) {
            diagnostics.warning(field.path,
                                fmt::format("only the schedule {} reads it", nameOf(*reader)),
                                "Remove the key, or choose that schedule.");
        }
    }
}

} // namespace

int chunksOf(const PipelinePlan& pipeline) {
    return static_cast<int>(pipeline.chunks.value_or(traitsOf(pipeline.schedule).usualChunks));
}

ResolvedPipeline resolvePipeline(const Plan& plan, const ModelShape& model,
                                 std::int64_t microbatches, const Diagnostics& byThemselves,
                                 Diagnostics& diagnostics) {
    if (!areSound({"mesh.pp", "mesh.stage_devices", kSchedule, "pipeline.chunks", "pipeline.order"},
                  byThemselves)) {
        return {};
    }
    const ScheduleKind kind = plan.pipeline.schedule;
    ResolvedPipeline resolved{chunksOf(plan.pipeline)};
    if (const auto& split = plan.pipeline.layersPerStage;
        split && kind == ScheduleKind::Auto && !plan.pipeline.chunks) {
        resolved.chunks = std::max(1, static_cast<int>(std::ssize(*split) / plan.mesh.rows()));
    }
    std::int64_t stages = plan.mesh.rows() * resolved.chunks;
    if (kind == ScheduleKind::Custom) {
        resolved.customTable = readCustomTable(plan, model, microbatches, diagnostics);
        stages = resolved.customTable ? resolved.customTable->stages : 0;
    } else {
        checkSize(
            plan,
            {static_cast<int>(plan.mesh.rows()), static_cast<int>(microbatches), resolved.chunks},
            diagnostics);
    }
    if (stages > 0 && areSound({"pipeline.layers_per_stage"}, byThemselves)) {
        checkStages(plan, stages, model, diagnostics);
    }
    if (plan.pipeline.recomputePerStage) {
        checkRecomputePerStage(plan.pipeline, diagnostics);
    }
    if (kind == ScheduleKind::TeraPipe &&
        areSound({"pipeline.token_slices", "training.seq_len"}, byThemselves)) {
        checkTokenSlices(plan, diagnostics);
    }
    if (traitsOf(kind).rule != UpdateRule::Synchronous &&
        areSound({"pipeline.update_every"}, byThemselves)) {
        checkAsynchronous(plan, model, microbatches, diagnostics);
    }
    warnOfIdleKeys(plan, diagnostics);
    return resolved;
}

} // namespace weft
