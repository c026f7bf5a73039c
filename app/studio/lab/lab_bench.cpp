#include "app/studio/lab/lab_bench.h"

#include "app/studio/look/text.h"
#include "core/lab/automatic.h"
#include "core/lab/rules.h"
#include "runtime/launch/lab_run.h"

namespace weft::studio {
namespace {

QString sentenceOf(const std::exception& error) {
    const auto* refusal = dynamic_cast<const InputError*>(&error);
    return toQt(error.what()) + (refusal != nullptr ? ". " + toQt(refusal->remedy()) : QString());
}

struct LabAnswer {
    std::optional<LabResult> result;
    QString problem;
};

LabAnswer answerTo(const lab::Question& question, const std::string& memoryLimit) {
    try {
        const lab::Experiment experiment =
            lab::answer({question.setup, question.pins, lab::readMemoryLimit(memoryLimit)});
        return {LabResult{experiment, accountFor(experiment)}, {}};
    } catch (const InputError& error) {
        return {std::nullopt, sentenceOf(error)};
    }
}

std::pair<LabRunState, QString> runAndJudge(const lab::Experiment& experiment, Venue venue,
                                            const std::function<bool()>& isStopAsked) {
    try {
        const std::optional comparisons = lab::runOnRanks(experiment, venue, isStopAsked);
        if (!comparisons) {
            return {LabRunState::Idle, QObject::tr("Stopped before anything was compared.")};
        }
        const QString verdict = toQt(verdictOf(experiment.setup, venue, *comparisons));
        for (const lab::Comparison& each : *comparisons) {
            if (each.wrongElements > 0) {
                return {LabRunState::Failed,
                        QObject::tr("%1 In %2, %3.")
                            .arg(verdict, toQt(each.tensor), toQt(each.firstWrong))};
            }
        }
        return {LabRunState::Matched, verdict};
    } catch (const lab::Refusal& refusal) {
        return {LabRunState::Refused, capitalised(sentenceOf(refusal))};
    } catch (const std::exception& error) {
        return {LabRunState::Failed, QObject::tr("Nothing was compared: ") + sentenceOf(error)};
    }
}

} // namespace

LabBench::LabBench() {
    chooseOperation(lab::Operation::Matmul);
}

void LabBench::chooseOperation(lab::Operation operation) {
    const lab::Definition& definition = lab::definitionOf(operation);
    m_question.setup.operation = operation;
    m_question.setup.sizes = definition.defaultSizes;
    m_cuts.assign(definition.parts.size(), lab::kWhole);
    choosePolicy(
        *std::ranges::find(definition.policies, definition.defaultPolicy, &lab::Policy::name));
}

void LabBench::choosePolicy(const lab::Policy& policy) {
    m_question.setup.isGrouped = policy.isGrouped;
    m_question.policy = &policy;
    m_question.pins = pinsOf(setup(), policy);
    m_partsCutHere.clear();
    m_isAutomatic = false;
    plan();
}

void LabBench::chooseAutomatically() {
    m_question.setup.isGrouped = false;
    m_question.policy = nullptr;
    m_question.pins.assign(m_cuts.size(), std::nullopt);
    m_partsCutHere.clear();
    m_isAutomatic = true;
    plan();
}

void LabBench::cut(int part, lab::MeshAxis axis, lab::Dimension dimension) {
    m_cuts[part][axis] = dimension;
    m_partsCutHere.insert(part);
    for (int each = 0; each < setup().partCount(); ++each) {
        const bool follows =
            setup().part(each).kind == lab::PartKind::Product && !m_partsCutHere.contains(each);
        m_question.pins[each] = follows ? std::nullopt : std::optional(m_cuts[each]);
    }
    m_question.policy = nullptr;
    m_isAutomatic = false;
    plan();
}

void LabBench::setMeshSize(lab::MeshAxis axis, int size) {
    m_question.setup.mesh[axis] = size;
    plan();
}

void LabBench::setSize(lab::Dimension dimension, std::int64_t size) {
    m_question.setup.sizes[dimension] = size;
    plan();
}

void LabBench::setDevice(const std::string& id) {
    m_question.setup.device = id;
    plan();
}

void LabBench::setMemoryLimit(const std::string& text) {
    m_memoryLimit = text;
    plan();
}

void LabBench::plan() {
    stop();
    m_runState = isRunning() ? LabRunState::Running : LabRunState::Idle;
    m_verdict.clear();
    for (int part = 0; part < setup().partCount(); ++part) {
        m_cuts[part] = m_question.pins[part].value_or(m_cuts[part]);
    }
    ++m_revision;
    m_planning.compute(
        [question = m_question, limit = m_memoryLimit] { return answerTo(question, limit); },
        [this](LabAnswer answer) { finishPlan(std::move(answer.result), answer.problem); });
    Q_EMIT changed();
}

void LabBench::finishPlan(std::optional<LabResult> result, const QString& problem) {
    m_result = std::move(result);
    m_problem = problem;
    if (m_result) {
        m_cuts = m_result->experiment.cuts;
    }
    Q_EMIT resultChanged();
    Q_EMIT changed();
}

void LabBench::run(Venue venue) {
    if (!canRun()) {
        return;
    }
    m_runState = LabRunState::Running;
    m_stop = {};
    const auto work = [this, venue, revision = m_revision, experiment = m_result->experiment,
                       stop = m_stop.get_token()](const BackgroundTask::Line& line) {
        const auto isStopAsked = [&] { return stop.stop_requested() || line.isCancelled(); };
        line.post([this, revision, ending = runAndJudge(experiment, venue, isStopAsked)] {
            std::tie(m_runState, m_verdict) =
                revision == m_revision ? ending : std::pair(LabRunState::Idle, QString());
            Q_EMIT changed();
        });
    };
    m_running.start(work, BackgroundTask::abortOver);
    Q_EMIT changed();
}

void LabBench::stop() {
    m_stop.request_stop();
}

} // namespace weft::studio
