#include "core/calibration/from_run.h"

#include "core/calibration/fit.h"
#include "core/calibration/gpu_names.h"
#include "core/plan/plan_file.h"
#include "core/sim/study.h"
#include "core/trace/run_follower.h"
#include "core/trace/run_outline.h"

#include <algorithm>

namespace weft {
namespace {

RunOutline readEndedRun(const RunFolder& folder, MeasuredSteps& steps) {
    if (!folder.holdsRun()) {
        throw InputError("it holds no run",
                         "Name a plan file, or a folder that weft run has written.");
    }
    RunOutline record;
    replayLog(folder, [&](RunEvent event) {
        steps.add(event);
        record.note(std::move(event));
    });
    if (!record.started) {
        throw InputError("its event log has no beginning", "Run the plan again.");
    }
    if (record.status == RunStatus::Running) {
        throw InputError("the run has not ended", "Wait for it, or stop it.");
    }
    if (record.started->oversubscribed) {
        throw InputError(
            "its ranks had to share cores or GPUs, so their times include each other's",
            "Calibrate the plan itself, which uses no more ranks than there is room "
            "for.");
    }
    return record;
}

Study studyOfRun(const RunFolder& folder, const Host& host) {
    Diagnostics diagnostics;
    const std::optional<Plan> plan = loadPlan(folder.plan(), diagnostics);
    Study studied = plan ? study(*plan, host, diagnostics) : Study{diagnostics};
    if (!studied.program) {
        const Diagnostic& first = studied.diagnostics.firstError();
        throw InputError("its plan cannot be used: " + first.message, first.remedy);
    }
    return studied;
}

Measurement measureRun(const RunFolder& folder, const SharedCalibration& earlier,
                       const Host& host) {
    MeasuredSteps steps;
    const RunOutline record = readEndedRun(folder, steps);
    const Study studied = studyOfRun(folder, host);
    const StepFindings findings = steps.findings(*studied.program);
    const DeviceSpec& device = studied.job->cluster.device;
    Measurement found{{device.id}, record.started->venue, findings.stepSeconds};
    if (found.venue != Venue::Cpu && !record.ranks.empty()) {
        checkGpuName(record.ranks.front().ready.value_or(RankReady()).gpuName, device,
                     found.advice);
    }

    const std::string name = weakly_canonical(absolute(folder.path)).filename();
    const MeasurementOrigin origin{"the run " + name, record.started->machine,
                                   record.started->date};
    Calibration ofRun{device.id, {}, findings.links};
    for (LinkSet& set : ofRun.links) {
        set.origin = origin;
    }
    const bool keepsCurves = earlier.measurements && earlier.measurements->device == device.id;
    const Calibration kept{
        device.id, {}, keepsCurves ? earlier.measurements->links : std::vector<LinkSet>()};
    found.calibration = *merged({std::make_shared<const Calibration>(ofRun)}, kept).measurements;
    KernelSet kernels =
        fitKernels({{*studied.job, *studied.program, findings}}, found.calibration.links);
    kernels.origin = origin;
    found.calibration.kernels.push_back(std::move(kernels));
    return found;
}

} // namespace

Measurement measurementOfRun(const RunFolder& folder, const SharedCalibration& earlier,
                             const Host& host) {
    try {
        return measureRun(folder, earlier, host);
    } catch (const InputError& error) {
        throw InputError("cannot calibrate from " + folder.path.string() + ": " + error.what(),
                         error.remedy());
    }
}

} // namespace weft
