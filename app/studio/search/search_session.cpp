#include "app/studio/search/search_session.h"

#include "app/studio/document/analysis.h"
#include "app/studio/document/workspace.h"
#include "app/studio/look/text.h"
#include "core/plan/plan_file.h"
#include "core/search/reasons.h"

#include <QElapsedTimer>

namespace weft::studio {
namespace {

constexpr int kProgressMilliseconds = 100;

Plan inFolderOf(Plan plan, const Plan& other) {
    return plan.folder == other.folder ? plan : movedTo(std::move(plan), other.folder);
}

/// Without what the search chooses, and what has no bearing on a step.
Plan problemOf(const Plan& plan) {
    Plan problem = search::withSettings(plan, {});
    problem.name = problem.description = std::nullopt;
    problem.optimizer = {};
    problem.data = {};
    problem.training.steps = problem.training.seed = 0;
    problem.training.tokenBudget = problem.cluster.pricePerDeviceHour = std::nullopt;
    return problem;
}

Plan appliedTo(Plan plan, const search::Finding& finding) {
    const Plan found = inFolderOf(finding.plan, plan);
    plan.cluster.nodes = found.cluster.nodes;
    plan.mesh = found.mesh;
    plan.sharding = found.sharding;
    plan.pipeline = found.pipeline;
    plan.training.microBatch = found.training.microBatch;
    plan.training.recompute = found.training.recompute;
    return plan;
}

} // namespace

SearchSession::SearchSession(Workspace& workspace) : m_workspace(workspace) {
    connect(&workspace.document, &PlanDocument::changed, this, &SearchSession::notePlanChanged);
    connect(&workspace.document, &PlanDocument::replaced, this, [this] {
        drop();
        m_wasOutdated = false;
        Q_EMIT resultChanged();
    });
}

void SearchSession::begin(const QString& activity, Work work) {
    m_activity = activity;
    m_share = 0;
    m_problems = {};
    m_trials.clear();
    m_stop = {};
    m_work.start(
        [work = std::move(work), stop = m_stop.get_token()](const BackgroundTask::Line& line) {
            work(line, [&] { return stop.stop_requested() || line.isCancelled(); });
        },
        [this](const QString& failure) {
            if (!failure.isEmpty()) {
                m_problems.error({}, failure.toStdString(), {});
            }
            Q_EMIT resultChanged();
        });
    Q_EMIT resultChanged();
}

void SearchSession::start(const std::vector<std::string>& pins, int places) {
    drop();
    m_wasOutdated = false;
    search::Request request{.plan = m_workspace.document.plan(), .places = places};
    m_searched = request.plan;
    for (const std::string& pin : pins) {
        try {
            addPin(request.pins, request.plan, pin);
        } catch (const InputError& error) {
            m_problems.error({}, error);
        }
    }
    if (m_problems.hasErrors()) {
        Q_EMIT resultChanged();
        return;
    }
    const auto work = [this, request, host = m_workspace.predictor.host()](
                          const BackgroundTask::Line& line,
                          const std::function<bool()>& isStopAsked) {
        QElapsedTimer sinceShown;
        sinceShown.start();
        const auto show = [&](const search::Progress& progress) {
            if (sinceShown.hasExpired(kProgressMilliseconds)) {
                sinceShown.restart();
                line.post([this, progress] {
                    m_activity = toQt(describe(progress));
                    m_share = progress.share;
                    Q_EMIT progressed();
                });
            }
        };
        Diagnostics problems;
        std::optional<search::Result> found =
            searchPlans(request, host, problems, {show, isStopAsked});
        const auto result = found ? std::make_shared<search::Result>(std::move(*found)) : nullptr;
        line.post([this, result, problems] {
            m_result = result;
            m_problems = problems;
        });
    };
    begin(tr("Listing the meshes"), work);
}

void SearchSession::startTrials() {
    if (isBusy() || !m_result || m_result->plans.empty()) {
        return;
    }
    const int finalists = std::min(kFinalists, static_cast<int>(m_result->plans.size()));
    const auto activityAt = [finalists](int place) {
        return tr("Running trial %1 of %2").arg(std::min(place + 1, finalists)).arg(finalists);
    };
    const auto work = [=, this, result = m_result, host = m_workspace.predictor.host()](
                          const BackgroundTask::Line& line,
                          const std::function<bool()>& isStopAsked) {
        for (int place = 0; place < finalists && !isStopAsked(); ++place) {
            const search::TrialRun trial =
                search::runTrial(result->plans[place].plan, host, isStopAsked);
            if (trial.stepSeconds || !isStopAsked()) {
                line.post([=, this] {
                    m_trials.push_back(trial);
                    m_activity = activityAt(place + 1);
                    m_share = static_cast<double>(place + 1) / finalists;
                    Q_EMIT resultChanged();
                });
            }
        }
        line.post([this] { search::adviseOnTrials(m_trials, m_result->plans, m_problems); });
    };
    begin(activityAt(0), work);
}

void SearchSession::drop() {
    m_work.cancel();
    m_searched.reset();
    m_result.reset();
    m_trials.clear();
    m_problems = {};
}

void SearchSession::notePlanChanged() {
    m_following.cancel();
    m_current.reset();
    const Plan& plan = m_workspace.document.plan();
    if (m_searched && problemOf(inFolderOf(*m_searched, plan)) != problemOf(plan)) {
        m_wasOutdated = isBusy() || m_result;
        drop();
        Q_EMIT resultChanged();
    }
    Q_EMIT currentChanged();
}

void SearchSession::followPlan() {
    const Predictor& predictor = m_workspace.predictor;
    const Analysis* analysis = predictor.isSettled() ? predictor.latest() : nullptr;
    if (m_current || m_following.isBusy() || analysis == nullptr || !analysis->isSound()) {
        return;
    }
    m_following.compute([plan = m_workspace.document.plan(),
                         study = analysis->study] { return search::findingOf(plan, *study); },
                        [this](search::Finding finding) {
                            m_current = std::make_shared<search::Finding>(std::move(finding));
                            Q_EMIT currentChanged();
                        });
}

bool SearchSession::isCurrent(const search::Finding& finding) const {
    const Plan& plan = m_workspace.document.plan();
    return appliedTo(plan, finding) == plan;
}

void SearchSession::apply(const search::Finding& finding) {
    PlanDocument& document = m_workspace.document;
    document.setPlan(appliedTo(document.plan(), finding), tr("applying a plan from the search"));
}

} // namespace weft::studio
