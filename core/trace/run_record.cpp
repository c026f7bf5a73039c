#include "core/trace/run_record.h"

#include "core/trace/run_follower.h"

#include <algorithm>

namespace weft {

void RunRecord::apply(RunEvent event) {
    if (const auto* step = std::get_if<StepFinished>(&event)) {
        steps.push_back(*step);
    } else if (const auto* restart = std::get_if<RunRestarted>(&event)) {
        std::erase_if(steps, [&](const StepFinished& each) { return each.step > restart->step; });
    }
    note(std::move(event));
}

std::span<const StepFinished> RunRecord::ownSteps() const {
    const auto isOwn = [this](const StepFinished& step) { return step.step > earlierSteps(); };
    return {std::ranges::find_if(steps, isOwn), steps.end()};
}

RunRecord readRun(const RunFolder& folder) {
    RunRecord record;
    replayLog(folder, [&record](RunEvent event) { record.apply(std::move(event)); });
    return record;
}

} // namespace weft
