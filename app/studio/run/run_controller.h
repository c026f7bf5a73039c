#pragma once

#include "app/studio/run/run_worker.h"

#include <QStringList>

namespace weft::studio {

enum class RunPhase : std::uint8_t {
    None,
    Preparing, ///< Being checked and launched, or read for the first time.
    Running,
    Stopping,
    Ended,
};

/// The one run that a window watches. Starting a run and opening an old one both end in following
/// its folder. To destroy the controller, or turn it to another run, leaves the run running.
class RunController : public QObject, private RunListener {
    Q_OBJECT

public:
    explicit RunController(const Host& host) : m_host(host) {}

    /// Checks the draft, and runs it on this machine.
    void launch(Draft draft, LocalLaunch request);
    /// `draft` is the folder's plan. A mirror is kept current for as long as it is watched.
    void open(Draft draft, RunFolder folder);
    /// A run on a target must have been asked already, since that can take long or fail.
    void stop();
    /// Takes up a link that has been given up.
    void reconnect() { m_wishes->reconnection = true; }
    /// Takes note of checkpoints that have been fetched.
    void relistCheckpoints();

    RunPhase phase() const { return m_phase; }
    bool isActive() const { return m_phase != RunPhase::None && m_phase != RunPhase::Ended; }

    // A launch that is refused leaves these as they were.
    const RunFolder& folder() const { return m_folder; }
    /// Of the plan as it ran; null before the first run.
    const Analysis* analysis() const { return m_analysis.get(); }
    const RunSnapshot& snapshot() const { return m_snapshot; }
    /// Empty for a run on this machine.
    const std::optional<RunLink>& link() const { return m_link; }
    /// The mirror of the run that is active, if that is on a target. Known before it is attached.
    std::optional<RunFolder> activeMirror() const { return isActive() ? m_mirror : std::nullopt; }

Q_SIGNALS:
    /// Another run is being followed, from its start.
    void attached();
    void changed();
    void logged(const QStringList& lines);
    void refused(const std::vector<weft::Diagnostic>& problems);
    /// The run could not be started, read or stopped.
    void failed(const QString& reason);

private:
    void start(std::function<void(RunWorker&)> work);
    void onAttached(const RunFolder& folder, std::shared_ptr<const Analysis> analysis) override;
    void onLinked(const RunLink& link) override;
    void onAdvanced(const RunSnapshot& snapshot, const QStringList& log) override;
    void onRefused(const std::vector<Diagnostic>& problems) override;
    void onStopFailed(const QString& reason) override;
    void giveUp();
    void setPhase(RunPhase phase);

    Host m_host;
    RunPhase m_phase = RunPhase::None;
    RunFolder m_folder;
    std::shared_ptr<const Analysis> m_analysis;
    RunSnapshot m_snapshot;
    std::optional<RunLink> m_link;
    std::optional<RunFolder> m_mirror;
    std::shared_ptr<RunWishes> m_wishes;
    BackgroundTask m_following;
};

} // namespace weft::studio
