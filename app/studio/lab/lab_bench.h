#pragma once

#include "app/studio/work/background_task.h"
#include "core/lab/reference.h"
#include "core/lab/request.h"
#include "core/lab/steps.h"
#include "core/trace/venue.h"

#include <QObject>

#include <set>

namespace weft::studio {

struct LabResult {
    lab::Experiment experiment;
    lab::Account account;
};

enum class LabRunState : std::uint8_t { Idle, Refused, Running, Matched, Failed };

/// The experiment on the Lab page. It is planned and run off the UI thread. An edit ends a run, so
/// that a verdict is always of what the page shows.
class LabBench : public QObject {
    Q_OBJECT

public:
    LabBench();

    const lab::Setup& setup() const { return m_question.setup; }
    /// Null once it has been amended.
    const lab::Policy* policy() const { return m_question.policy; }
    bool isAutomatic() const { return m_isAutomatic; }
    /// As assigned, or else as last chosen.
    const lab::Cuts& cutsOf(int part) const { return m_cuts[part]; }

    void chooseOperation(lab::Operation operation);
    void choosePolicy(const lab::Policy& policy);
    void chooseAutomatically();
    /// Products follow their tensors, except those that were cut here.
    void cut(int part, lab::MeshAxis axis, lab::Dimension dimension);
    void setMeshSize(lab::MeshAxis axis, int size);
    void setSize(lab::Dimension dimension, std::int64_t size);
    void setDevice(const std::string& id);
    void setMemoryLimit(const std::string& text);

    bool isSettled() const { return !m_planning.isBusy(); }
    /// Null while there is a problem.
    const LabResult* result() const { return m_result ? &*m_result : nullptr; }
    const QString& problem() const { return m_problem; }

    bool canRun() const { return isSettled() && m_result && !isRunning(); }
    bool isRunning() const { return m_runState == LabRunState::Running; }
    void run(Venue venue);
    void stop();
    LabRunState runState() const { return m_runState; }
    /// How the run ended.
    const QString& verdict() const { return m_verdict; }

Q_SIGNALS:
    void changed();
    void resultChanged();

private:
    void plan();
    void finishPlan(std::optional<LabResult> result, const QString& problem);

    lab::Question m_question;
    std::vector<lab::Cuts> m_cuts;
    std::set<int> m_partsCutHere;
    std::string m_memoryLimit;
    bool m_isAutomatic = false;

    std::uint64_t m_revision = 0;
    std::optional<LabResult> m_result;
    QString m_problem;

    LabRunState m_runState = LabRunState::Idle;
    QString m_verdict;
    std::stop_source m_stop; ///< Unlike cancelling, it lets the run say how it ended.

    BackgroundTask m_planning{1};
    BackgroundTask m_running;
};

} // namespace weft::studio
