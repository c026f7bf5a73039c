#include "app/studio/run/run_worker.h"

#include "app/studio/document/analysis.h"
#include "app/studio/look/text.h"
#include "app/studio/run/run_reader.h"
#include "runtime/launch/launch.h"
#include "runtime/remote/run_list.h"

#include <malloc.h>

#include <thread>

namespace weft::studio {
namespace {

/// The studio shares its cores with the ranks, so it redraws only a few times a second.
constexpr std::chrono::milliseconds kPollInterval{200};
/// Each snapshot is a little larger than the hole that the last one leaves, and glibc would keep
/// the pages of those holes for as long as the run lasts.
constexpr int kPollsBetweenTrims = 10;

Resumption resumptionFor(const ResumeRequest& request, const Job& job, Diagnostics& diagnostics,
                         const std::stop_token& dismissal) {
    Resumption resumption(request, [&dismissal](std::int64_t) {
        if (dismissal.stop_requested()) {
            throw std::runtime_error("the checkpoint was not read to its end");
        }
    });
    // A script may resume whatever has become of a run, but a click is meant to train.
    if (resumption.step() == job.plan.training.steps) {
        diagnostics.error("training.steps",
                          QObject::tr("the checkpoint is already at step %1")
                              .arg(resumption.step())
                              .toStdString(),
                          "Raise it, and then choose Resume again.");
    } else {
        resumption.check(job, diagnostics);
    }
    return resumption;
}

} // namespace

void RunWorker::launch(Draft draft, const Host& host, const LocalLaunch& request) {
    draft.plan = planFor(std::move(draft.plan), request.venue);
    const std::shared_ptr<const Analysis> analysis = analyse(draft, host);
    Diagnostics diagnostics = analysis->study->diagnostics;
    if (analysis->isSound()) {
        preflight(analysis->job(), analysis->program(), host, findDestination(request.venue),
                  diagnostics);
    }
    std::optional<Resumption> resumption;
    if (request.resume && !diagnostics.hasErrors()) {
        resumption =
            resumptionFor(*request.resume, analysis->job(), diagnostics, m_line.cancellation());
    }
    if (diagnostics.hasErrors()) {
        tell(&RunListener::onRefused, diagnostics.all());
        return;
    }
    const RunFolder folder = freshRunFolder(request.parent, request.stem);
    createRunFolder(analysis->job(), analysis->program(), folder,
                    resumption ? &*resumption : nullptr);
    resumption.reset();
    writeRuntimeOptions(folder, request.options);
    startDetached(folder, request.venue);
    tell(&RunListener::onAttached, folder, analysis);
    follow(folder);
}

void RunWorker::open(const Draft& draft, const Host& host, const RunFolder& folder,
                     const std::optional<Askpass>& askpass) {
    tell(&RunListener::onAttached, folder, analyse(draft, host));
    askpass ? followMirror(folder, *askpass) : follow(folder);
}

void RunWorker::follow(const RunFolder& folder) {
    RunReader reader(folder);
    std::int64_t polls = 0;
    do {
        if (++polls % kPollsBetweenTrims == 0) {
            ::malloc_trim(0);
        }
        passStopOn(folder);
        if (reader.catchUp(m_line.cancellation())) {
            tell(&RunListener::onAdvanced, reader.snapshot(), reader.takeLog());
        }
    } while (!reader.hasEnded() && restFor(kPollInterval, m_line.cancellation()));
    if (!reader.hasEnded()) {
        passStopOn(folder);
    }
}

void RunWorker::followMirror(const RunFolder& mirror, const Askpass& askpass) {
    const remote::ListedRun run = remote::glanceAt(mirror);
    const RunLink link{run.target, {.queue = run.queue}};
    tell(&RunListener::onLinked, link);
    // A run that is over needs neither its hosts nor its target.
    if (run.status != RunStatus::Running) {
        follow(mirror);
        return;
    }
    std::stop_source ending;
    const remote::Caller caller = askpass.caller(ending.get_token());
    std::jthread keeper([&](const std::stop_token& abandonment) {
        const std::stop_callback onAbandonment(abandonment, [&] { ending.request_stop(); });
        const std::stop_callback onDismissal(m_line.cancellation(), [&] { ending.request_stop(); });
        keepCurrent(mirror, link, caller, ending.get_token());
    });
    follow(mirror);
    // The summary may follow the last event.
    keeper.join();
}

void RunWorker::keepCurrent(const RunFolder& mirror, RunLink link, const remote::Caller& caller,
                            const std::stop_token& cancellation) {
    const auto report = [&](const remote::FollowerStatus& status) {
        link.status = status;
        link.hasGivenUp = false;
        tell(&RunListener::onLinked, link);
    };
    while (!cancellation.stop_requested()) {
        try {
            remote::MirrorFollower(mirror).follow(caller, report);
            return;
        } catch (const remote::Cancelled&) {
            return;
        } catch (const std::exception& error) {
            m_wishes.reconnection = false;
            link.status = {remote::LinkState::Lost, explain(error).toStdString(),
                           link.status.queue};
            link.hasGivenUp = true;
            tell(&RunListener::onLinked, link);
        }
        while (!m_wishes.reconnection && !cancellation.stop_requested()) {
            restFor(kPollInterval, cancellation);
        }
        report({.queue = link.status.queue});
    }
}

void RunWorker::passStopOn(const RunFolder& folder) {
    if (!m_wishes.stop.exchange(false)) {
        return;
    }
    try {
        requestStop(folder);
    } catch (const std::system_error& error) {
        tell(&RunListener::onStopFailed,
             QObject::tr("The run could not be asked to stop: %1").arg(explain(error)));
    }
}

} // namespace weft::studio
