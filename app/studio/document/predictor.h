#pragma once

#include "app/studio/work/background_task.h"
#include "core/base/diagnostic.h"
#include "core/cluster/host.h"

#include <QObject>

#include <memory>

class QTimer;

namespace weft::studio {

struct Analysis;
class PlanDocument;

/// Analyses the document after every change, off the UI thread, and drops superseded results.
class Predictor : public QObject {
    Q_OBJECT

public:
    explicit Predictor(const PlanDocument& document);

    /// Happens by itself after an edit. Call it when a file that the plan names has changed.
    void start();

    const Host& host() const { return m_host; }
    /// Whether `latest` is of the document as it stands.
    bool isSettled() const { return !m_analysing.isBusy(); }
    /// Null until the plan's first analysis.
    const Analysis* latest() const { return m_latest.get(); }
    /// The latest with a prediction, or null.
    const Analysis* lastSound() const { return m_lastSound.get(); }
    /// Why `lastSound` must not be shown as current; empty if it may.
    QString staleReason() const;

    /// The latest analysis's, errors first.
    std::vector<Diagnostic> problems() const;
    /// Lists why the plan could not be run, until it is next edited.
    void setRefusal(std::vector<Diagnostic> problems);
    bool isRefused() const { return !m_refusal.empty(); }

Q_SIGNALS:
    void changed();

private:
    void finish(std::shared_ptr<const Analysis> analysis);

    const PlanDocument& m_document;
    Host m_host = Host::detect();
    /// A study cannot be interrupted; with two at once a slow one does not hold up its successor.
    BackgroundTask m_analysing{2};
    QTimer* m_patience;
    std::shared_ptr<const Analysis> m_latest;
    std::shared_ptr<const Analysis> m_lastSound;
    std::vector<Diagnostic> m_refusal;
};

} // namespace weft::studio
