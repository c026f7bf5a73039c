#include "app/studio/document/predictor.h"

#include "app/studio/document/analysis.h"
#include "app/studio/document/plan_document.h"

#include <QTimer>

namespace weft::studio {
namespace {

/// Most analyses end sooner, and to mark the views stale for so short a time would only flicker.
constexpr int kPatienceMilliseconds = 150;

} // namespace

Predictor::Predictor(const PlanDocument& document)
    : m_document(document), m_patience(new QTimer(this)) {
    m_patience->setSingleShot(true);
    m_patience->setInterval(kPatienceMilliseconds);
    connect(m_patience, &QTimer::timeout, this, &Predictor::changed);
    connect(&document, &PlanDocument::changed, this, &Predictor::start);
    connect(&document, &PlanDocument::replaced, this, [this] {
        m_latest.reset();
        m_lastSound.reset();
        m_refusal.clear();
        Q_EMIT changed();
    });
}

QString Predictor::staleReason() const {
    if (!m_latest || (!isSettled() && !m_patience->isActive())) {
        return tr("Simulating…");
    }
    if (m_latest->isSound()) {
        return {};
    }
    return m_lastSound ? tr("Out of date: the plan has errors")
                       : tr("Nothing to simulate while the plan has errors");
}

std::vector<Diagnostic> Predictor::problems() const {
    std::vector<Diagnostic> all = m_refusal;
    if (m_latest) {
        for (const Diagnostic& problem : m_latest->study->diagnostics.all()) {
            if (std::ranges::find(m_refusal, problem) == m_refusal.end()) {
                all.push_back(problem);
            }
        }
    }
    std::vector<Diagnostic> bySeverity;
    for (const Severity severity : allValues<Severity>()) {
        std::ranges::copy_if(
            all, std::back_inserter(bySeverity),
            [severity](const Diagnostic& problem) { return problem.severity == severity; });
    }
    return bySeverity;
}

void Predictor::setRefusal(std::vector<Diagnostic> problems) {
    m_refusal = std::move(problems);
    Q_EMIT changed();
}

void Predictor::start() {
    if (isSettled()) {
        m_patience->start();
    }
    m_refusal.clear();
    m_analysing.compute(
        [draft = m_document.draft(), host = m_host] { return analyse(draft, host); },
        [this](std::shared_ptr<const Analysis> analysis) { finish(std::move(analysis)); });
}

void Predictor::finish(std::shared_ptr<const Analysis> analysis) {
    m_patience->stop();
    m_latest = std::move(analysis);
    if (m_latest->isSound()) {
        m_lastSound = m_latest;
    }
    Q_EMIT changed();
}

} // namespace weft::studio
