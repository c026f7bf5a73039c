#include "app/studio/run/run_controller.h"

#include "core/checkpoint/shelf.h"

namespace weft::studio {

void RunController::launch(Draft draft, LocalLaunch request) {
    m_mirror.reset();
    start([draft = std::move(draft), host = m_host, request = std::move(request)](
              RunWorker& worker) { worker.launch(draft, host, request); });
}

void RunController::open(Draft draft, RunFolder folder) {
    m_mirror = remote::isMirror(folder) ? std::optional(folder) : std::nullopt;
    const auto askpass = m_mirror ? std::optional(Askpass()) : std::nullopt;
    start([draft = std::move(draft), host = m_host, folder = std::move(folder),
           askpass](RunWorker& worker) { worker.open(draft, host, folder, askpass); });
}

void RunController::stop() {
    if (isActive()) {
        if (!m_mirror) {
            m_wishes->stop = true;
        }
        setPhase(RunPhase::Stopping);
    }
}

void RunController::relistCheckpoints() {
    m_snapshot.checkpointSteps = checkpointSteps(m_folder);
    Q_EMIT changed();
}

void RunController::start(std::function<void(RunWorker&)> work) {
    m_wishes = std::make_shared<RunWishes>();
    m_following.start(
        [listener = static_cast<RunListener*>(this), wishes = m_wishes,
         work = std::move(work)](const BackgroundTask::Line& line) {
            RunWorker worker(line, listener, *wishes);
            work(worker);
        },
        [this](const QString& failure) {
            if (!failure.isEmpty()) {
                giveUp();
                Q_EMIT failed(failure);
            }
        });
    setPhase(RunPhase::Preparing);
}

void RunController::onAttached(const RunFolder& folder, std::shared_ptr<const Analysis> analysis) {
    m_folder = folder;
    m_analysis = std::move(analysis);
    m_snapshot = {};
    m_link.reset();
    Q_EMIT attached();
    Q_EMIT changed();
}

void RunController::onLinked(const RunLink& link) {
    m_link = link;
    Q_EMIT changed();
}

void RunController::onRefused(const std::vector<Diagnostic>& problems) {
    giveUp();
    Q_EMIT refused(problems);
}

void RunController::onStopFailed(const QString& reason) {
    setPhase(RunPhase::Running);
    Q_EMIT failed(reason);
}

void RunController::onAdvanced(const RunSnapshot& snapshot, const QStringList& log) {
    m_snapshot = snapshot;
    Q_EMIT logged(log);
    if (snapshot.status != RunStatus::Running) {
        setPhase(RunPhase::Ended);
    } else {
        setPhase(m_phase == RunPhase::Stopping ? m_phase : RunPhase::Running);
    }
}

void RunController::giveUp() {
    setPhase(m_analysis ? RunPhase::Ended : RunPhase::None);
}

void RunController::setPhase(RunPhase phase) {
    m_phase = phase;
    Q_EMIT changed();
}

} // namespace weft::studio
