#include "core/base/json.h"
#include "core/trace/run_outline.h"

namespace weft {

std::string toSummaryJson(const RunOutline& run) {
    const RunStarted started = run.started.value_or(RunStarted{});
    OrderedJson ranks = OrderedJson::array();
    for (const RankRecord& rank : run.ranks) {
        const RankReady ready = rank.ready.value_or(RankReady{});
        ranks.push_back({{"rank", ranks.size()},
                         {"planned_bytes", ready.plannedBytes},
                         {"arena_bytes", ready.arenaBytes},
                         {"peak_rss_bytes", rank.peakResidentBytes}});
        if (!ready.host.empty()) {
            ranks.back()["host"] = ready.host;
        }
        if (rank.straggler) {
            ranks.back()["slowdown"] = rank.straggler->slowdown;
        }
        if (ready.gpu >= 0) {
            ranks.back().update({{"gpu", ready.gpu},
                                 {"gpu_name", ready.gpuName},
                                 {"gpu_bytes", rank.peakGpuBytes},
                                 {"peak_gpu_driver_bytes", rank.peakGpuDriverBytes}});
        }
    }
    OrderedJson summary{
        {"version", kRunFormatVersion},
        {"status", nameOf(run.status)},
        {"reason", run.reason},
        {"device", started.device},
        {"on", nameOf(started.venue)},
        {"oversubscribed", started.oversubscribed},
        {"steps", run.lastStep()},
        {"loss", run.marks.empty() ? OrderedJson() : OrderedJson(run.marks.back().loss)},
        {"median_step_seconds", run.medianStepSeconds()},
        {"ranks", ranks},
    };
    if (run.checkpointStep > 0) {
        summary["checkpoint"] = RunFolder{}.checkpoint(run.checkpointStep).string();
    }
    if (run.resumed) {
        summary["resumed"] = {{"step", run.resumed->step}, {"from", run.resumed->from}};
    }
    if (!run.restarts.empty()) {
        summary["restarts"] = run.restarts.size();
    }
    if (run.death || run.hang) {
        summary["failure"] =
            OrderedJson::parse(run.death ? toJsonLine(*run.death) : toJsonLine(*run.hang));
    }
    if (!run.validations.empty()) {
        const ValidationMeasured& last = run.validations.back();
        summary["validation"] = {{"step", last.step},
                                 {"loss", last.loss},
                                 {"perplexity", last.perplexity()},
                                 {"tokens", last.tokens}};
        if (last.accuracy) {
            summary["validation"] = {{"step", last.step},
                                     {"loss", last.loss},
                                     {"accuracy", *last.accuracy},
                                     {"pairs", last.tokens}};
        }
    }
    if (const auto& load = run.expertLoad) {
        summary["expert_load"] = {
            {"step", load->step}, {"tokens", load->tokens}, {"dropped", load->dropped}};
    }
    return toText(summary, 2) + "\n";
}

} // namespace weft
