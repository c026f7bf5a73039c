#include "app/studio/cluster/measurer.h"

#include "app/studio/document/workspace.h"
#include "app/studio/look/text.h"
#include "core/base/units.h"
#include "core/calibration/cluster_files.h"
#include "core/calibration/from_run.h"
#include "core/sim/study.h"
#include "runtime/launch/bench_run.h"
#include "runtime/launch/calibration_run.h"

namespace weft::studio {
namespace {

QString asSentences(const Diagnostic& diagnostic) {
    const QString message = toQt(diagnostic.message);
    const QString subject =
        diagnostic.field.empty() ? message : toQt(diagnostic.field) + ": " + message;
    return (subject + ". " + toQt(diagnostic.remedy)).trimmed();
}

Study soundStudyOf(const Plan& plan, const Host& host) {
    Study studied = study(plan, host);
    if (!studied.prediction) {
        const Diagnostic& first = studied.diagnostics.firstError();
        throw InputError(first.field + ": " + first.message, "Mend the plan on the Plan page.");
    }
    return studied;
}

QString stepChangeOf(const Plan& before, const Plan& after, const Host& host) {
    const auto stepOf = [&](const Plan& plan) {
        return toQt(formatSeconds(soundStudyOf(plan, host).prediction->stepSeconds));
    };
    return QObject::tr("The simulated step goes from %1 to %2.").arg(stepOf(before), stepOf(after));
}

} // namespace

Measurer::Measurer(Workspace& workspace, QObject* parent)
    : QObject(parent), m_workspace(workspace) {
    connect(&workspace.document, &PlanDocument::replaced, this, &Measurer::cancel);
    connect(&workspace.document, &PlanDocument::changed, this, &Measurer::dismissOutcome);
}

void Measurer::dismissOutcome() {
    m_outcome.clear();
    Q_EMIT changed();
}

void Measurer::benchmark(Venue venue) {
    const BenchOptions options{m_workspace.document.plan(), venue};
    start(tr("Timing collectives…"), [options](const Host&, const Watcher& watcher) -> Ending {
        return [report = benchCollectives(options, watcher)](Measurer& self) {
            self.m_benchReport = std::make_shared<const BenchReport>(*report);
            Diagnostics advice = report->advice;
            if (const std::int64_t wrong = report->result.wrongElements(); wrong > 0) {
                advice.error({}, "The collectives gave " + counted(wrong, "wrong value"),
                             "Do not train on these ranks.");
            }
            Q_EMIT self.benchmarked();
            self.conclude({}, advice);
        };
    });
}

void Measurer::calibrate(Venue venue) {
    const Plan plan = m_workspace.document.plan();
    start(tr("Timing kernels and links…"), [plan, venue](const Host& host, const Watcher& watcher) {
        const Study studied = soundStudyOf(plan, host);
        const std::optional<Measurement> measurement = measureCluster(
            *studied.job, *studied.program, venue, kUsualCalibrationSeconds, watcher);
        return measurement ? adoptionOf(plan, *measurement, host) : Ending();
    });
}

void Measurer::calibrateFromRun(const std::filesystem::path& folder) {
    const Plan plan = m_workspace.document.plan();
    start(tr("Reading the run…"), [plan, folder](const Host& host, const Watcher&) {
        const Measurement measurement = measurementOfRun({folder}, plan.calibration, host);
        const std::string device = soundStudyOf(plan, host).job->cluster.device.id;
        if (device != measurement.calibration.device) {
            throw InputError("the run was on " + measurement.calibration.device +
                                 ", and the open plan is for " + device,
                             "Change cluster.device, or run the plan on its own device.");
        }
        return adoptionOf(plan, measurement, host);
    });
}

void Measurer::importFiles(const std::vector<std::filesystem::path>& files) {
    const Plan plan = m_workspace.document.plan();
    start(tr("Reading the files…"), [plan, files](const Host& host, const Watcher&) -> Ending {
        Diagnostics diagnostics;
        const std::optional<Plan> described = withClusterFiles(plan, files, host, diagnostics);
        const QString headline = described ? tr("Imported. ") + stepChangeOf(plan, *described, host)
                                           : tr("Nothing was imported.");
        return [plan, files, described, headline, diagnostics](Measurer& self) {
            PlanDocument& document = self.m_workspace.document;
            if (document.plan() != plan) {
                self.importFiles(files);
                return;
            }
            document.setPlan(described.value_or(plan), tr("importing cluster files"));
            self.conclude(headline, diagnostics);
        };
    });
}

Measurer::Ending Measurer::adoptionOf(const Plan& plan, const Measurement& measurement,
                                      const Host& host) {
    const auto calibrated = [measurement](Plan which) {
        which.calibration = merged(which.calibration, measurement.calibration);
        return which;
    };
    QString figures = stepChangeOf(plan, calibrated(plan), host);
    if (measurement.stepSeconds) {
        figures += tr(" It was measured at %1 on %2.")
                       .arg(toQt(formatSeconds(*measurement.stepSeconds)),
                            toQt(processorOf(measurement.venue)));
    }
    // The measurements hold for a plan that was edited meanwhile, but its figures do not.
    return [plan, calibrated, figures, advice = measurement.advice](Measurer& self) {
        PlanDocument& document = self.m_workspace.document;
        const bool isUnedited = document.plan() == plan;
        document.setPlan(calibrated(document.plan()), tr("calibration"));
        self.conclude(tr("Calibrated. ") + (isUnedited ? figures : QString()), advice);
    };
}

void Measurer::start(const QString& activity,
                     const std::function<Ending(const Host&, const Watcher&)>& work) {
    if (isBusy()) {
        return;
    }
    m_activity = activity;
    m_progress = 0;
    m_stop = {};
    const auto measure = [this, work, host = m_workspace.predictor.host(),
                          stop = m_stop.get_token()](const BackgroundTask::Line& line) {
        const auto isStopAsked = [&] { return stop.stop_requested() || line.isCancelled(); };
        const auto advance = [&](double share) {
            line.post([this, share] {
                m_progress = share;
                Q_EMIT changed();
            });
        };
        Ending ending;
        Diagnostics failure;
        try {
            ending = work(host, {isStopAsked, advance});
        } catch (const InputError& error) {
            failure.error({}, error);
        } catch (const std::exception& error) {
            failure.error({}, error.what(), {});
        }
        line.post([this, ending, failure] { finish(ending, failure); });
    };
    m_task.start(measure, BackgroundTask::abortOver);
    dismissOutcome();
}

void Measurer::finish(const Ending& ending, const Diagnostics& failure) {
    m_activity.clear();
    if (m_stop.stop_requested()) {
        conclude({}, {});
    } else if (ending) {
        ending(*this);
    } else {
        conclude(tr("Nothing has changed."), failure);
    }
}

void Measurer::conclude(const QString& headline, const Diagnostics& diagnostics) {
    constexpr qsizetype kMostLines = 6;
    QStringList lines;
    m_severity = Severity::Note;
    for (const Severity severity : allValues<Severity>()) {
        for (const Diagnostic& each : diagnostics.all()) {
            // Notes tell of changes, which an error has prevented.
            if (each.severity == severity &&
                (m_severity != Severity::Error || severity == m_severity)) {
                lines << asSentences(each);
                m_severity = std::min(m_severity, severity);
            }
        }
    }
    m_outcome = (headline + '\n' + lines.mid(0, kMostLines).join('\n')).trimmed();
    Q_EMIT changed();
}

} // namespace weft::studio
