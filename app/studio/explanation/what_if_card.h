#pragma once

#include "app/studio/explanation/explained_run.h"
#include "app/studio/work/background_task.h"

#include <QFrame>

class QCheckBox;
class QComboBox;
class QLabel;

namespace weft {
struct Measurement;
}

namespace weft::studio {

class RunController;
struct Workspace;

/// Replays the measured step with other costs, and prices the open plan by the measured ones.
class WhatIfCard : public QFrame {
public:
    WhatIfCard(const RunController& run, Workspace& workspace);

    /// Null for none.
    void present(std::shared_ptr<const ExplainedRun> explained);

private:
    QWidget* makeForm();
    QWidget* makeAnswers();
    void listOps();
    void replay();
    void priceOpenPlan();
    void showEvent(QShowEvent* event) override;

    const RunController& m_run;
    Workspace& m_workspace;
    std::shared_ptr<const ExplainedRun> m_explained;
    std::shared_ptr<const Measurement> m_costs; ///< Of that run; null until they are read.
    BackgroundTask m_replaying;
    BackgroundTask m_pricing;

    QCheckBox* m_withoutStragglers;
    QCheckBox* m_withoutHost;
    QComboBox* m_kernelSpeed;
    QComboBox* m_linkSpeed;
    QComboBox* m_op;
    QComboBox* m_opSpeed;
    QLabel* m_replayed;
    QLabel* m_openPlan;
    QWidget* m_form;
};

} // namespace weft::studio
