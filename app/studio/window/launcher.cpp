#include "app/studio/window/launcher.h"

#include "app/studio/lab/lab_page.h"
#include "app/studio/look/icons.h"
#include "app/studio/look/text.h"
#include "app/studio/run/checkpoint_bar.h"
#include "app/studio/run/run_dialog.h"
#include "app/studio/run/run_page.h"
#include "app/studio/runs/run_errands.h"
#include "app/studio/targets/targets_dialog.h"
#include "app/studio/window/downloading.h"
#include "app/studio/window/page_stack.h"
#include "app/studio/window/prompts.h"
#include "app/studio/window/saving.h"
#include "runtime/launch/destination.h"

#include <QAction>

namespace weft::studio {

Launcher::Launcher(Workspace& workspace, RunController& run, LabBench& lab, PageStack& pages)
    : m_workspace(workspace), m_run(run), m_lab(lab), m_pages(pages), m_actions(makeActions()) {
    connect(&workspace.document, &PlanDocument::replaced, this, &Launcher::refresh);
    connect(&run, &RunController::changed, this, &Launcher::refresh);
    connect(&lab, &LabBench::changed, this, &Launcher::refresh);
    connect(&pages, &PageStack::turned, this, &Launcher::refresh);
}

Launcher::Actions Launcher::makeActions() {
    const auto make = [this](const QString& text, const char* keys, const auto& act) {
        auto* action = new QAction(text, this);
        action->setShortcut(QKeySequence(keys));
        connect(action, &QAction::triggered, this, act);
        return action;
    };
    const Actions actions{
        .run = make(
            tr("&Run"), "Ctrl+R",
            [this] { isInLab() ? m_pages.view<LabPage>(Page::Lab).run() : launchAsPlanned(); }),
        .runOn = make(tr("Run &on…"), "Ctrl+Shift+R", [this] { askWhereAndLaunch(); }),
        .resume = make(tr("Resu&me"), "Ctrl+Shift+M",
                       [this] {
                           launchAsPlanned(
                               m_pages.view<RunPage>(Page::Run).checkpoints().resumeRequest());
                       }),
        .stop = make(tr("&Stop"), "Ctrl+.",
                     [this] {
                         if (isInLab()) {
                             m_lab.stop();
                         } else {
                             stopRun();
                         }
                     }),
        .targets = make(tr("&Targets…"), "Ctrl+T", [this] { editTargets(); })};
    actions.run->setIcon(iconOf(Glyph::Play));
    actions.stop->setIcon(iconOf(Glyph::Stop));
    actions.runOn->setToolTip(tr("Choose where the open plan runs, and start it (Ctrl+Shift+R)"));
    actions.resume->setToolTip(
        tr("Go on from this checkpoint in a new run, with the open plan, whose "
           "layout may differ (Ctrl+Shift+M)"));
    return actions;
}

bool Launcher::isInLab() const {
    return m_pages.shown().role == Page::Lab;
}

bool Launcher::offerToStop() {
    if (!m_run.isActive() || m_run.phase() == RunPhase::Stopping) {
        return true;
    }
    const Answer answer =
        ask(&m_pages, {.text = tr("The run is still going."),
                       .detail = tr("If you leave it running, the Runs page leads back to it."),
                       .first = tr("Leave it running"),
                       .second = tr("Stop it")});
    return answer == Answer::First || (answer == Answer::Second && stopRun());
}

bool Launcher::stopRun() {
    const std::optional<RunFolder> mirror = m_run.activeMirror();
    if (mirror && !stopVisibly(&m_pages, *mirror)) {
        return false;
    }
    m_run.stop();
    return true;
}

void Launcher::launchAsPlanned(const std::optional<ResumeRequest>& resume) {
    if (defaultVenue(m_workspace.document.plan()) == Venue::Cpu && !(resume && m_run.link())) {
        launch(launchHere(resume));
    } else {
        askWhereAndLaunch(resume);
    }
}

void Launcher::askWhereAndLaunch(const std::optional<ResumeRequest>& resume) {
    m_pages.setFocus();
    RunDialog dialog(&m_pages, m_workspace, launchHere(resume), m_lastTarget);
    if (dialog.exec() != QDialog::Accepted) {
        return;
    }
    m_lastTarget = dialog.target();
    const std::optional<RunFolder> mirror = dialog.mirror();
    if (!mirror) {
        launch(dialog.localLaunch());
        return;
    }
    try {
        m_run.open(loadDraft(mirror->plan()), *mirror);
    } catch (const InputError& error) {
        showFailure(&m_pages, tr("The run has started, but cannot be shown."), explain(error));
    }
}

LocalLaunch Launcher::launchHere(const std::optional<ResumeRequest>& resume) const {
    const PlanDocument& document = m_workspace.document;
    LocalLaunch request{
        .resume = resume, .parent = runsFolderOf(document), .stem = stemOf(document)};
    if (resume) {
        // On the same disk, the two runs share the checkpoint's files.
        const bool isRun = RunFolder{resume->from}.holdsRun();
        request.parent =
            writableRunsFolder((isRun ? resume->from : m_run.folder().path).parent_path());
    }
    return request;
}

void Launcher::launch(const LocalLaunch& request) {
    // Half-typed text gives way to the value that the plan holds, which is what will run.
    m_pages.setFocus();
    if (!awaitTyping(&m_pages, m_workspace.document) || !downloadForRun(&m_pages, m_workspace)) {
        return;
    }
    const bool resumesMirror = request.resume && remote::isMirror({request.resume->from});
    if (!resumesMirror ||
        fetchVisibly(&m_pages, {request.resume->from}, remote::Checkpoints::Latest)) {
        m_run.launch(m_workspace.document.draft(), request);
    }
}

void Launcher::editTargets() {
    TargetsDialog(&m_pages, m_workspace.document.isOpen() ? &m_workspace.document : nullptr,
                  m_lastTarget)
        .exec();
}

void Launcher::refresh() {
    const bool isLab = isInLab();
    const bool canTrain = m_workspace.document.isOpen() && !m_run.isActive();
    const bool canStopTraining = m_run.isActive() && m_run.phase() != RunPhase::Stopping;
    m_actions.run->setEnabled(isLab ? m_lab.canRun() : canTrain);
    m_actions.run->setToolTip(isLab ? tr("Run this operation on real ranks (Ctrl+R)")
                                    : tr("Train this plan on this machine (Ctrl+R)"));
    m_actions.runOn->setEnabled((canTrain || m_run.activeMirror()) && !isLab);
    const RunSnapshot& last = m_run.snapshot();
    m_actions.resume->setEnabled(canTrain && !isLab && m_run.phase() == RunPhase::Ended &&
                                 (!last.checkpointSteps.empty() || last.savedStep > 0 ||
                                  last.status != RunStatus::Finished));
    m_actions.stop->setEnabled(isLab ? m_lab.isRunning() : canStopTraining);
    m_actions.stop->setToolTip(isLab ? tr("Stop the lab's ranks (Ctrl+.)")
                                     : tr("Save the current step, and stop (Ctrl+.)"));
}

} // namespace weft::studio
