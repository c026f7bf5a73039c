#include "app/cli/interchange/run_export.h"

#include "app/cli/interruptions.h"
#include "app/cli/report.h"
#include "app/cli/status_line.h"
#include "core/base/units.h"
#include "core/interchange/adapter_export.h"
#include "core/interchange/metrics_export.h"

#include <fmt/core.h>

namespace weft::cli {
namespace {

ExitStatus printExported(const PlanOptions& options, const OrderedJson& result,
                         const std::string& text, const Diagnostics& diagnostics = {}) {
    printDiagnostics(diagnostics);
    if (options.json) {
        printJson(result, true, diagnostics);
    } else {
        fmt::print("{}", text);
    }
    return ExitStatus::Done;
}

/// Where what is exported would not by itself compute what the run did.
void adviseOnWeights(const Checkpoint& checkpoint, bool isAdapterAlone, Diagnostics& diagnostics) {
    const Plan plan = checkpoint.plan();
    if (isAdapterAlone && !baseModelOf(checkpoint)) {
        diagnostics.warning("model.from",
                            "the adapter's base is no Hugging Face folder that is here, so "
                            "adapter_config.json names none",
                            "Give PEFT the same base, or export with --to hugging-face.");
    }
    const std::optional<QuantizedWeights> type = plan.quantizedWeights();
    if (type && isAdapterAlone) {
        diagnostics.note("adapter.kind",
                         fmt::format("the adapter was trained beside a base in {}", nameOf(*type)),
                         "Load the base so too, or export with --to hugging-face.");
    } else if (type && !plan.adapter.isUsed()) {
        diagnostics.note("quantization.weights",
                         "the export has the exact weights, which each pass of the run rounded",
                         fmt::format("Use it with --quantize {}.", nameOf(*type)));
    }
}

ExportedModel exportShowingProgress(const Checkpoint& checkpoint,
                                    const std::filesystem::path& folder,
                                    ModelExportOptions settings) {
    const StatusLine status;
    settings.onProgress = [&status, interruptions = catchInterruptions()](double share) {
        if (interruptions() > 0) {
            throw std::runtime_error("the export was stopped, and has left nothing");
        }
        status.show("exporting: " + formatPercent(share));
    };
    return exportModel(checkpoint, folder, settings);
}

ExitStatus exportModelCommand(const PlanOptions& options, RunTarget target,
                              const RunExportOptions& run) {
    const Checkpoint checkpoint(options.file);
    ModelExportOptions settings = run.model;
    settings.isAdapterAlone = target == RunTarget::Peft;
    const ExportedModel exported = exportShowingProgress(checkpoint, run.out, settings);
    Diagnostics diagnostics;
    adviseOnWeights(checkpoint, settings.isAdapterAlone, diagnostics);
    const std::optional<std::filesystem::path> tokenizer = checkpoint.plan().data.tokenizer;
    if (tokenizer && !exported.tokenizerSource) {
        diagnostics.warning("data.tokenizer",
                            tokenizer->string() + " is no longer there, or is no tokenizer",
                            "Copy the tokenizer's files into the exported folder.");
    }
    return printExported(
        options,
        {{"folder", run.out.string()},
         {"checkpoint", checkpoint.folder().string()},
         {"step", checkpoint.step()},
         {"dtype", nameOf(settings.precision)},
         {"bytes", exported.bytes},
         {"files", exported.files}},
        fmt::format("Saved the {} of step {} to {}: {} in {}, with {}\n",
                    settings.isAdapterAlone ? "adapter" : "model", checkpoint.step(),
                    run.out.string(), formatBytes(exported.bytes), nameOf(settings.precision),
                    exported.tokenizerSource
                        ? "the tokenizer from " + exported.tokenizerSource->string()
                        : "no tokenizer"),
        diagnostics);
}

} // namespace

ExitStatus exportRunCommand(const PlanOptions& options, RunTarget target,
                            const RunExportOptions& run) {
    if (target == RunTarget::HuggingFace || target == RunTarget::Peft) {
        return exportModelCommand(options, target, run);
    }
    const RunRecord record = readRun({options.file});
    if (target == RunTarget::Csv) {
        const std::string text = toMetricsCsv(record);
        return printExported(options, {{"text", text}}, text);
    }
    const std::string file = writeTensorBoard(record, run.out);
    return printExported(
        options, {{"file", file}},
        fmt::format("Saved {} to {}\n", counted(std::ssize(record.steps), "step"), file));
}

} // namespace weft::cli
