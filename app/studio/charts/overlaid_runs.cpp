#include "app/studio/charts/overlaid_runs.h"

#include "app/studio/document/analysis.h"
#include "app/studio/run/run_controller.h"
#include "app/studio/run/run_reader.h"

namespace weft::studio {
namespace {

constexpr std::chrono::milliseconds kOverlayPollInterval{500};

bool areSameRun(const RunFolder& one, const RunFolder& other) {
    std::error_code missing;
    return one.path == other.path || equivalent(one.path, other.path, missing);
}

} // namespace

OverlaidRuns::OverlaidRuns(const RunController& watched) : m_watched(watched) {
    connect(&watched, &RunController::changed, this, &OverlaidRuns::changed);
}

void OverlaidRuns::add(const RunFolder& folder) {
    if (!folder.holdsRun()) {
        throw InputError(folder.path.string() + " holds no run",
                         "Choose a folder with a plan.json and an events.jsonl, as Run makes.");
    }
    if (contains(folder)) {
        return;
    }
    // The first colour is kept for the window's own run.
    int colorIndex = 1;
    while (std::ranges::count(m_added, colorIndex, &Added::colorIndex) > 0) {
        ++colorIndex;
    }
    if (colorIndex >= kMostRuns) {
        throw InputError("at most " + std::to_string(kMostRuns - 1) + " runs can be added",
                         "Remove one first.");
    }
    Added& run = m_added.emplace_back();
    run.folder = folder;
    run.colorIndex = colorIndex;
    follow(run);
    Q_EMIT changed();
}

void OverlaidRuns::remove(const RunFolder& folder) {
    m_added.remove_if([&](const Added& run) { return run.folder.path == folder.path; });
    Q_EMIT changed();
}

bool OverlaidRuns::contains(const RunFolder& folder) const {
    return std::ranges::any_of(
        all(), [&](const OverlaidRun& run) { return areSameRun(run.folder, folder); });
}

std::vector<OverlaidRun> OverlaidRuns::all() const {
    std::vector<OverlaidRun> runs;
    if (m_watched.analysis() != nullptr) {
        runs.push_back({{.snapshot = &m_watched.snapshot(), .analysis = m_watched.analysis()},
                        m_watched.folder(),
                        true});
    }
    for (const Added& run : m_added) {
        if (m_watched.analysis() == nullptr || run.folder.path != m_watched.folder().path) {
            runs.push_back({{.colorIndex = run.colorIndex,
                             .snapshot = run.analysis ? &run.snapshot : nullptr,
                             .analysis = run.analysis.get()},
                            run.folder,
                            false,
                            run.failure});
        }
    }
    for (OverlaidRun& run : runs) {
        run.charted.label = runs.size() > 1 ? run.letter() : QString();
    }
    return runs;
}

void OverlaidRuns::follow(Added& run) {
    // Nothing is posted once `run`, and with it the task, is gone.
    const auto work = [this, &run, folder = run.folder](const BackgroundTask::Line& line) {
        const auto analysis = analyse(loadDraft(folder.plan()), Host::detect());
        RunReader reader(folder);
        do {
            if (reader.catchUp(line.cancellation())) {
                reader.takeLog();
                line.post([this, &run, analysis, snapshot = reader.snapshot()] {
                    run.analysis = analysis;
                    run.snapshot = snapshot;
                    Q_EMIT changed();
                });
            }
        } while (!reader.hasEnded() && restFor(kOverlayPollInterval, line.cancellation()));
    };
    run.reading.start(work, [this, &run](const QString& failure) {
        run.failure = failure;
        Q_EMIT changed();
    });
}

} // namespace weft::studio
